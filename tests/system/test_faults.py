"""After a fault, nothing that was acknowledged is lost and nothing is done twice."""

import contextlib
import resource
import socket
import sqlite3
import sys

import numpy as np
import psutil
import pytest
import redis

from tests.api_client import ApiClient
from tests.factories import create_noise_png, create_spot_files, create_steak_files, create_steak_jpeg, encode_image
from tests.installation import Installation
from tests.polling import wait_until
from webapp.core.storage import STORAGE_FULL_MESSAGE

MAX_FILE_BYTES = 30_000_000
requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit another process")


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("home"), FOODQC_JOB_LOST_AFTER_SECONDS="24")
    installation.enable_job_pauses().start_server()
    yield ApiClient(installation)
    installation.stop_server()


@pytest.fixture
def study(api, request):
    """The slug of a new study."""
    return api.request_json("", {"name": request.node.name.removeprefix("test_")[:40]})["slug"]


def run_job_with_worker_killed(api, study, start_job, *, queue, kind, fraction):
    """Kill the `queue` worker when the job's progress reaches `fraction`, and return the finished job."""
    with api.installation.pause_jobs(kind, fraction) as wait_for_pause:
        job = start_job()
        wait_for_pause()
        worker = api.installation.get_worker_process(queue)
        worker.kill()
        psutil.wait_procs([worker], 30)
    finished_job = api.wait_for_job(job, study)
    assert finished_job["attempts"] == 2
    return finished_job


def delete_queued_messages(installation):
    redis_url = installation.env["REDIS_URL"]
    if redis_url:
        redis.from_url(redis_url).delete("ingest")
        return
    with contextlib.closing(sqlite3.connect(installation.home / "queue.sqlite3", timeout=30)) as queue, queue:
        queue.execute("DELETE FROM kombu_message WHERE visible")


@contextlib.contextmanager
def simulate_full_disk(processes):
    """Make writes past `MAX_FILE_BYTES` fail in `processes`."""
    for process in processes:
        process.rlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, resource.RLIM_INFINITY))
    try:
        yield
    finally:
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def create_oversized_bmp():
    return encode_image(np.zeros((3300, 3300, 3), np.uint8), "BMP")


def test_import_after_worker_death_stores_each_record_once(api, study):
    files = {f"{index}.png": create_noise_png(index) for index in range(250)}
    files["t.csv"] = ("image,x\n" + "\n".join(f"{index}.png,{index}" for index in range(250))).encode()
    run_job_with_worker_killed(
        api, study, lambda: api.start_import(files, study), queue="ingest", kind="import", fraction=0.45
    )
    assert [api.request_json(f"{study}/{kind}/")["count"] for kind in ("images", "scores")] == [250, 250]


def test_training_after_worker_death_resumes_from_checkpoint(api, study):
    def start_training():
        return api.request_json(f"{study}/versions/", {"target": "regions", "minutes": 0.1})

    api.wait_for_job(api.start_import(create_spot_files(3, 0), study), study)
    job = run_job_with_worker_killed(api, study, start_training, queue="train", kind="train", fraction=0.55)
    assert any("checkpoint" in note for note in job["result"]["notes"])
    assert api.request_json(f"{study}/versions/")["count"] == 1
    assert not list((api.installation.home / "files/checkpoints").rglob("*"))


def test_prediction_after_worker_death_stores_each_estimate_once(api, study):
    def start_prediction():
        return api.request_json(f"{study}/estimates/", {"target": "marbling"})

    unscored_images = {f"{index}.jpg": create_steak_jpeg(50 + index, 8) for index in range(20)}
    api.wait_for_job(api.start_import(create_steak_files(10) | unscored_images, study), study)
    api.wait_for_job(api.request_json(f"{study}/versions/", {"target": "marbling", "method": "texture-linear"}), study)
    run_job_with_worker_killed(api, study, start_prediction, queue="infer", kind="predict", fraction=0.5)
    image_ids = [estimate["image"] for estimate in api.request_json(f"{study}/estimates/")["results"]]
    assert len(image_ids) == len(set(image_ids)) == 30


def test_job_lost_by_broker_is_published_again(api, study):
    with api.installation.pause_jobs("import", 0) as wait_for_pause:
        running_job = api.start_import({"a.png": create_noise_png(0)}, study)
        wait_for_pause()
        queued_job = api.start_import({"b.png": create_noise_png(1)}, study)
        delete_queued_messages(api.installation)
    assert [api.wait_for_job(job, study)["attempts"] for job in (running_job, queued_job)] == [1, 1]


def test_upload_after_web_server_death_keeps_only_complete_files(api, study):
    upload_path = api.upload_files({"a.png": create_noise_png(0)}, study)
    request_start = (
        f"POST /api/studies/{upload_path}files/ HTTP/1.1\r\n"
        f"Host: 127.0.0.1\r\nAuthorization: Bearer {api.token}\r\n"
        "Content-Length: 9000000\r\nContent-Type: multipart/form-data; boundary=b\r\n\r\n"
        '--b\r\nContent-Disposition: form-data; name="file"; filename="b.png"\r\n\r\n'
    )
    with socket.create_connection(("127.0.0.1", api.installation.port)) as connection:
        connection.sendall(request_start.encode() + bytes(4_000_000))
        web_processes = api.installation.list_web_processes()
        for process in web_processes:
            process.kill()
        psutil.wait_procs(web_processes, 30)
    result = api.wait_for_job(api.request_json(f"{upload_path}start/", {}), study)["result"]
    assert len(result["images"]) == 1
    assert result["problems"] == []


@requires_linux
def test_upload_with_full_disk_returns_507(api, study):
    wait_until(lambda: len(api.installation.list_web_processes()) > 2, "every web process")
    with simulate_full_disk(api.installation.list_web_processes()):
        upload_id = api.request_json(f"{study}/imports/", {})["id"]
        response = api.send_request(
            f"{study}/imports/{upload_id}/files/", files={"file": ("large.bmp", create_oversized_bmp())}
        )
    assert response.status_code == 507
    assert STORAGE_FULL_MESSAGE in response.text


@requires_linux
def test_job_with_full_disk_fails_and_can_be_retried(api, study):
    upload_path = api.upload_files({"large.bmp": create_oversized_bmp()}, study)
    with simulate_full_disk([api.installation.get_worker_process("ingest")]):
        job = api.request_json(f"{upload_path}start/", {})
        job_path = f"{study}/jobs/{job['id']}/"
        assert STORAGE_FULL_MESSAGE in api.wait_for_job_state(job_path, status="failed")["error"]
    retried_job = api.wait_for_job(api.request_json(f"{job_path}retry/", {}), study)
    assert len(retried_job["result"]["images"]) == 1
    assert "no problems" in api.installation.run_command("check").stdout
