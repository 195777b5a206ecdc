import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.db.models.signals import post_migrate

from tests.factories import create_steak_files
from tests.web.populated_study import populate_study
from tests.web.study_client import StudyTestClient


@pytest.fixture(autouse=True)
def _isolate_storage(transactional_db, settings, tmp_path):
    """Tests commit for real, because a job's heartbeat thread has its own connection."""
    file_storage = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "files"}}
    settings.STORAGES = settings.STORAGES | {"default": file_storage}


@pytest.fixture
def create_study_client():
    return StudyTestClient


@pytest.fixture
def study_client():
    return StudyTestClient()


@pytest.fixture
def trained_study_client(study_client):
    """A study of 16 scored steaks, with one model `version` and its job's `training_result`."""
    study_client.import_files(create_steak_files(), naming="{product}/{sample}")
    job = study_client.call_api("post", "versions/", {"target": "marbling", "method": "texture-svr"})
    study_client.training_result = study_client.run_job_to_completion(job)
    study_client.version = study_client.study.models.get().versions.get()
    return study_client


@pytest.fixture
def record_ids(trained_study_client):
    """Adds a record of every kind to the trained study. See `populate_study`."""
    return populate_study(trained_study_client)


@pytest.fixture(autouse=True, scope="session")
def _skip_permission_rows(django_db_setup):
    """Django recreates its permissions and content types after each test's flush. FoodQC uses neither."""
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    post_migrate.disconnect(create_contenttypes)
