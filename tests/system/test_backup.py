"""`foodqc backup`, `restore` and `check`."""

import shutil
import threading
import zipfile
from contextlib import contextmanager

import pytest

from tests.api_client import ApiClient
from tests.factories import create_noise_png, create_zip
from tests.fixtures.predictions import FIXTURE_DIRECTORY
from tests.installation import Installation
from tests.polling import wait_until

RELEASED_BACKUP = FIXTURE_DIRECTORY / "backup-0.2.0.zip"
DUMP_ROWS_SCRIPT = """
from django.apps import apps
from django.core import serializers
models = [model for model in apps.get_models() if model.__module__.startswith("webapp")]
models = [model for model in models if model._meta.app_label != "jobs"]
print(serializers.serialize("json", [row for model in models for row in model._base_manager.order_by("pk")]))"""


@contextmanager
def import_continuously(api):
    """Start imports of one image and its score in a thread. Yields the growing list of acknowledged paths."""
    stop_requested = threading.Event()
    acknowledged_paths = []

    def start_imports():
        while not stop_requested.wait(0.2):
            index = len(acknowledged_paths)
            path = f"{index}.png"
            api.start_import({path: create_noise_png(index), "t.csv": f"image,x\n{path},1".encode()})
            acknowledged_paths.append(path)

    thread = threading.Thread(target=start_imports)
    thread.start()
    try:
        yield acknowledged_paths
    finally:
        stop_requested.set()
        thread.join()


@pytest.fixture
def sqlite_installation(tmp_path):
    """An installation with the embedded database and broker, whichever servers the test run uses."""
    installation = Installation(tmp_path / "source", postgres_url="", redis_url="")
    yield installation
    installation.stop_server()


def test_backup_under_load_restores_consistently_on_another_backend(sqlite_installation, installation, tmp_path):
    backup_path = tmp_path / "lab.zip"
    api = ApiClient(sqlite_installation)
    sqlite_installation.start_server()
    api.request_json("", {"name": "s"})
    with import_continuously(api) as acknowledged_paths:
        wait_until(lambda: api.request_json("s/scores/")["count"] and acknowledged_paths, "the first import")
        expected_paths = set(acknowledged_paths)
        sqlite_installation.run_command("backup", backup_path)
        process = sqlite_installation.run_command("restore", backup_path, "--replace", expect_success=False)
        assert "Stop FoodQC" in process.stderr
    sqlite_installation.stop_server()

    installation.run_command("restore", backup_path)
    api.installation = installation.start_server()  # The source's token is still valid.

    def are_imports_done():
        return all(job["status"] == "done" for job in api.request_json("s/jobs/?kind=import&page_size=1000")["results"])

    wait_until(are_imports_done, "the imports")
    images = api.request_json("s/images/?page_size=1000")
    assert {image["path"] for image in images["results"]} >= expected_paths
    assert api.request_json("s/scores/")["count"] == images["count"]
    assert api.request_json("s/products/", {"name": "new"})["id"]


@pytest.fixture(scope="module")
def restored_home(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("restored"), postgres_url="", redis_url="")
    installation.run_command("restore", RELEASED_BACKUP)
    return installation.home


@pytest.fixture
def restored_installation(restored_home, tmp_path):
    """A copy of an installation into which the backup from release 0.2.0 was restored."""
    return Installation(shutil.copytree(restored_home, tmp_path / "home"), postgres_url="", redis_url="")


@pytest.mark.once
def test_restore_into_installation_with_data_requires_replace(restored_installation):
    process = restored_installation.run_command("restore", RELEASED_BACKUP, expect_success=False)
    assert "already holds data" in process.stderr


@pytest.mark.once
def test_restore_damaged_backup_is_rejected_and_changes_nothing(restored_installation, tmp_path):
    with zipfile.ZipFile(RELEASED_BACKUP) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    damaged_path = tmp_path / "damaged.zip"
    damaged_path.write_bytes(create_zip(entries | {"tables/studies.score.jsonl": b"[]"}))
    expected_rows = restored_installation.run_python(DUMP_ROWS_SCRIPT)
    process = restored_installation.run_command("restore", damaged_path, "--replace", expect_success=False)
    assert "studies.score.jsonl is not what was saved" in process.stderr
    assert restored_installation.run_python(DUMP_ROWS_SCRIPT) == expected_rows


@pytest.mark.once
def test_restore_with_replace_saves_backup_that_round_trips(installation, tmp_path):
    installation.run_command("restore", RELEASED_BACKUP)
    expected_rows = installation.run_python(DUMP_ROWS_SCRIPT)
    installation.run_command("restore", RELEASED_BACKUP, "--replace")
    (saved_path,) = installation.home.glob("replaced-*.zip")
    installation.run_command("restore", saved_path.rename(tmp_path / "saved.zip"), "--replace")
    assert installation.run_python(DUMP_ROWS_SCRIPT) == expected_rows


@pytest.mark.once
def test_backup_file_is_readable_only_by_owner(restored_installation, tmp_path):
    backup_path = tmp_path / "lab.zip"
    restored_installation.run_command("backup", backup_path)
    assert backup_path.stat().st_mode & 0o077 == 0


@pytest.mark.once
def test_check_modified_model_file_is_reported(restored_installation):
    model_path = next((restored_installation.home / "files/models").iterdir())
    model_path.write_bytes(b"changed")
    assert model_path.name in restored_installation.run_command("check", expect_success=False).stderr
