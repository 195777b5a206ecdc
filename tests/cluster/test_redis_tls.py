"""`rediss://` against a real Redis server with TLS."""

import shutil
from contextlib import ExitStack

import pytest
import trustme

from tests.api_client import ApiClient
from tests.factories import create_noise_png
from tests.installation import Installation
from tests.servers import RedisServer

if not shutil.which("redis-server"):
    pytest.skip("Redis is not installed", allow_module_level=True)


@pytest.fixture
def create_installation(tmp_path):
    """Start Redis with a certificate for `hostname` from the authority in `ca.pem`, and create an installation for it."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with ExitStack() as stack:

        def start_redis(hostname, query="", **env):
            authority.issue_cert(hostname).private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
            redis = stack.enter_context(RedisServer(tmp_path / "server.pem"))
            installation = Installation(tmp_path / "home", postgres_url="", redis_url=redis.url + query, **env)
            stack.callback(installation.stop_server)
            return installation

        yield start_redis


def test_certificate_from_an_unknown_authority_is_refused(create_installation):
    assert (
        "CERTIFICATE_VERIFY_FAILED" in create_installation("127.0.0.1").run_command("ping", expect_success=False).stderr
    )


@pytest.mark.parametrize("is_authority_in_url", [False, True])
def test_certificate_for_another_host_is_refused(create_installation, tmp_path, is_authority_in_url):
    path = tmp_path / "ca.pem"
    options = {"query": f"?ssl_ca_certs={path}"} if is_authority_in_url else {"SSL_CERT_FILE": str(path)}
    assert (
        "mismatch" in create_installation("redis.invalid", **options).run_command("ping", expect_success=False).stderr
    )


def test_certificate_from_a_system_authority_is_accepted(create_installation, tmp_path):
    assert create_installation("127.0.0.1", SSL_CERT_FILE=str(tmp_path / "ca.pem")).run_command("ping").stderr == ""


def test_jobs_run_with_the_authority_named_in_the_url(create_installation, tmp_path):
    api = ApiClient(create_installation("127.0.0.1", f"?ssl_ca_certs={tmp_path / 'ca.pem'}").start_server())
    api.request_json("", {"name": "s"})
    api.wait_for_job(api.start_import({"a.png": create_noise_png(0)}))
    assert api.request_json("s/images/")["count"] == 1
