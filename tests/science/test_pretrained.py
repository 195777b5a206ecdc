"""Pinned downloads and telemetry, against a local mock of the model hub."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from foodqc.runtime import pretrained
from tests.factories import write_files

PINNED_COMMIT, LATER_COMMIT = "a" * 40, "b" * 40
PINNED_WEIGHTS = b"the weights at the pinned commit"
READ_WEIGHTS = f"""
from foodqc.runtime import pretrained
pretrained.PINS["lab/net"] = pretrained.Pin("{PINNED_COMMIT}", "{hashlib.sha256(PINNED_WEIGHTS).hexdigest()}")
print(pretrained.locate_weights("lab/net").read_text())"""


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        commit = PINNED_COMMIT if PINNED_COMMIT in self.path else LATER_COMMIT
        self.body = self.server.weights[commit]
        self.send_response(200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", f'"{hashlib.sha256(self.body).hexdigest()}"')
        self.send_header("Content-Length", str(len(self.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.body)


@pytest.fixture
def hub():
    """A repository whose main branch has moved on from the pinned commit."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.weights = {PINNED_COMMIT: PINNED_WEIGHTS, LATER_COMMIT: b"retrained weights"}
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run_python(hub, tmp_path):
    def run_code(code, **variables):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        return subprocess.run([sys.executable, "-c", code], env=env | variables, capture_output=True, text=True)

    return run_code


def cache_main_branch(home, weights):
    files = {"refs/main": LATER_COMMIT, f"snapshots/{LATER_COMMIT}/model.safetensors": weights}
    write_files(home / ".cache/huggingface/hub/models--lab--net", files)


def test_download_takes_the_pinned_revision_when_main_has_moved(run_python, tmp_path):
    cache_main_branch(tmp_path, b"retrained weights")
    assert run_python(READ_WEIGHTS).stdout.strip() == PINNED_WEIGHTS.decode()


def test_download_accepts_a_timeout_of_many_years(run_python):
    process = run_python(READ_WEIGHTS, HF_HUB_ETAG_TIMEOUT="1500000000", HF_HUB_DOWNLOAD_TIMEOUT="1500000000")
    assert process.stdout.strip() == PINNED_WEIGHTS.decode()


def test_identical_file_cached_under_another_commit_needs_no_download(run_python, hub, tmp_path):
    cache_main_branch(tmp_path, PINNED_WEIGHTS)
    assert run_python(READ_WEIGHTS).stdout.strip() == PINNED_WEIGHTS.decode()
    assert hub.requests == []


def test_download_with_another_hash_is_rejected(run_python, hub):
    hub.weights[PINNED_COMMIT] = b"corrupt"
    assert (
        "WeightsUnavailable: The pretrained weights lab/net do not have the SHA-256" in run_python(READ_WEIGHTS).stderr
    )


def test_download_sends_no_usage_data(run_python, hub):
    run_python(READ_WEIGHTS)
    assert {path for path, _ in hub.requests} == {f"/lab/net/resolve/{PINNED_COMMIT}/model.safetensors"}
    assert not any("torch" in user_agent or "agent/" in user_agent for _, user_agent in hub.requests)


@pytest.mark.parametrize("module", ["foodqc.learn.export.onnx_export", "webapp.cli"])
def test_onnx_runtime_starts_with_telemetry_disabled(run_python, tmp_path, module):
    code = f"""
import os, sys
def check_import(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1"
sys.addaudithook(check_import)
import {module}, onnxruntime.datasets
onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"))"""
    process = run_python(code)
    assert process.returncode == 0, process.stderr
    assert list(tmp_path.rglob("*onnxruntime*")) == []  # With telemetry, it stores a device identifier here.


@pytest.mark.parametrize("repository", pretrained.PINS)
def test_pinned_weights_have_pinned_hash(repository, require_weights):
    require_weights(repository)
    path = pretrained.locate_weights(repository)
    assert hashlib.sha256(path.read_bytes()).hexdigest() == pretrained.PINS[repository].sha256
