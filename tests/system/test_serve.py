"""Starting and stopping `foodqc serve`."""

import socket

import psutil
import pytest

from tests.api_client import ApiClient
from tests.factories import create_noise_png, write_files


def test_interrupt_stops_all_processes_and_job_resumes_at_next_start(installation, tmp_path):
    directory = write_files(tmp_path / "images", {f"{index}.png": create_noise_png(index) for index in range(5)})
    installation.enable_job_pauses().run_command("import", "s", directory)
    api = ApiClient(installation.start_server())
    with installation.pause_jobs("measure", 0.5) as wait_for_pause:
        job = api.request_json("s/measurements/", {})
        wait_for_pause()
        child_processes = installation.list_child_processes()
        assert installation.stop_server() == 0
    _, surviving_processes = psutil.wait_procs(child_processes, timeout=10)
    assert surviving_processes == []
    assert "Traceback" not in installation.log
    installation.start_server()
    assert api.wait_for_job(job)["attempts"] == 2
    assert api.request_json("s/measurements/")["count"] == 5


@pytest.mark.once
def test_secret_key_is_private_and_generated_once(installation):
    key_path = installation.home / "secret-key"
    installation.run_command("migrate")
    first_key = key_path.read_text()
    installation.run_command("migrate")
    assert key_path.read_text() == first_key
    assert key_path.stat().st_mode & 0o077 == 0


@pytest.mark.once
def test_serve_on_occupied_port_names_the_option(installation):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = installation.run_command("serve", "--port", listener.getsockname()[1], expect_success=False)
    assert "Choose another with --port" in process.stderr
