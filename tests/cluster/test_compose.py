"""The commands of docker-compose.yml as processes on PostgreSQL, Redis and S3, each with its own data directory."""

import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest
import requests
import yaml

from tests.api_client import ApiClient
from tests.factories import create_noise_png, create_steak_files, create_steak_jpeg
from tests.installation import Installation
from tests.polling import wait_until
from tests.servers import PostgresServer, RedisServer, S3Server, find_free_port, find_postgres_directory

COMPOSE_PATH = Path(__file__).parents[2] / "docker-compose.yml"
SERVICES = yaml.safe_load(COMPOSE_PATH.read_text())["services"]
DESCRIBE_HTTPS_SCRIPT = """
from django.test import Client
client = Client(HTTP_HOST="foodqc.example.org")
secure_response = client.get("/setup/", HTTP_X_FORWARDED_PROTO="https")
print(client.get("/setup/")["Location"], client.get("/healthz").status_code, secure_response.cookies["foodqc_csrf"]["secure"])"""

if not (find_postgres_directory() and shutil.which("redis-server")):
    pytest.skip("PostgreSQL and Redis are not installed", allow_module_level=True)
requires_compose = pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")


class Cluster(NamedTuple):
    api: ApiClient
    installations: dict[str, Installation]
    postgres: PostgresServer
    redis: RedisServer


def run_compose_config(directory, **secrets):
    empty_env_path = directory / "env"
    empty_env_path.touch()
    command = ["docker-compose", "-f", COMPOSE_PATH, "--env-file", empty_env_path, "--profile", "gpu", "config"]
    return subprocess.run(command, env={"PATH": os.environ["PATH"]} | secrets, capture_output=True, text=True)


@requires_compose
def test_compose_file_without_passwords_is_rejected(tmp_path):
    assert "_PASSWORD in .env" in run_compose_config(tmp_path).stderr


@requires_compose
def test_compose_file_is_valid_and_every_service_has_a_health_check(tmp_path):
    process = run_compose_config(tmp_path, POSTGRES_PASSWORD="a", REDIS_PASSWORD="b")
    assert process.returncode == 0, process.stderr
    assert all("healthcheck" in service for service in yaml.safe_load(process.stdout)["services"].values())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        postgres = stack.enter_context(PostgresServer())
        redis = stack.enter_context(RedisServer())
        s3 = stack.enter_context(S3Server())
        shared_env = s3.env | {"FOODQC_JOB_LOST_AFTER_SECONDS": "15", "DATABASE_URL": postgres.url}
        installations = {
            name: Installation(tmp_path_factory.mktemp(name), postgres_url="", redis_url=redis.url, **shared_env)
            for name in SERVICES
        }
        installations["migrate"].run_command(*SERVICES["migrate"]["command"][1:])
        installations["ingest"].enable_job_pauses()
        port = find_free_port()
        web = installations["web"]
        web.url = f"http://127.0.0.1:{port}"
        local_arguments = {"0.0.0.0": "127.0.0.1", "8000": port}
        for name in ("web", "scheduler", "ingest", "train", "infer", "assist"):
            arguments = [local_arguments.get(argument, argument) for argument in SERVICES[name]["command"][1:]]
            process = installations[name].spawn_command(*arguments)
            stack.callback(process.wait, 60)
            stack.callback(process.terminate if name == "web" else process.kill)
        wait_until(lambda: requests.get(f"{web.url}/healthz").ok, "the web server")
        yield Cluster(ApiClient(web), installations, postgres, redis)


@pytest.fixture(scope="module")
def new_image_id(cluster):
    """Trains and promotes a version in the study `s`, then imports and estimates one more image."""
    api = cluster.api
    api.request_json("", {"name": "s"})
    api.wait_for_job(api.start_import(create_steak_files(10)))
    training_job = api.wait_for_job(api.request_json("s/versions/", {"target": "marbling", "method": "texture-svr"}))
    api.request_json(f"s/versions/{training_job['result']['id']}/promote/", {})
    import_result = api.wait_for_job(api.start_import({"new.jpg": create_steak_jpeg(60, 12)}))["result"]
    api.wait_for_job({"id": import_result["scoring"]})
    return import_result["images"][0]


def test_worker_health_check_passes(cluster):
    assert cluster.installations["train"].run_command(*SERVICES["train"]["healthcheck"]["test"][2:]).stderr == ""


def test_workers_without_shared_directory_train_and_estimate(cluster, new_image_id):
    (estimate,) = cluster.api.request_json(f"s/estimates/?image={new_image_id}")["results"]
    assert estimate["value"] == pytest.approx(6, abs=1.5)


def test_originals_are_stored_only_in_s3(cluster, new_image_id):
    assert cluster.api.send_request(f"s/images/{new_image_id}/original/").content == create_steak_jpeg(60, 12)
    assert not any((installation.home / "files").exists() for installation in cluster.installations.values())


@pytest.mark.usefixtures("new_image_id")
def test_cluster_backup_restores_on_embedded_defaults(cluster, tmp_path):
    cluster.installations["web"].run_command("backup", tmp_path / "lab.zip")
    embedded_installation = Installation(tmp_path / "home", postgres_url="", redis_url="")
    embedded_installation.run_command("restore", tmp_path / "lab.zip")
    assert "Checked 12 files: no problems" in embedded_installation.run_command("check").stdout


def test_imports_survive_restart_of_postgresql_and_redis(cluster):
    api = cluster.api
    api.request_json("", {"name": "r"})
    with cluster.installations["ingest"].pause_jobs("import", 0.2) as wait_for_pause:
        running_job = api.start_import({f"{index}.png": create_noise_png(index) for index in range(5)}, "r")
        wait_for_pause()
        cluster.redis.__exit__()
        queued_job = api.start_import({"last.png": create_noise_png(9)}, "r")
        cluster.postgres.stop_server()
        assert api.send_request("r/images/").status_code == 503
        cluster.postgres.start_server()
        cluster.redis.__enter__()
    for job in (running_job, queued_job):
        api.wait_for_job(job, "r")
    assert api.request_json("r/images/")["count"] == 6


@pytest.fixture
def https_installation(tmp_path):
    return Installation(tmp_path, postgres_url="", redis_url="", FOODQC_URL="https://foodqc.example.org")


def test_https_settings_pass_the_deployment_check(https_installation):
    assert "no problems" in https_installation.run_command("check", "--deploy").stdout


def test_https_settings_redirect_http_and_secure_cookies(https_installation):
    assert https_installation.run_python(DESCRIBE_HTTPS_SCRIPT) == "https://foodqc.example.org/setup/ 200 True"
