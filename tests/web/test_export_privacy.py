"""An exported model holds no name and no list of training values."""

import io
import lzma
import zipfile

import numpy as np
import pytest
import safetensors.numpy
from django.core.files.uploadedfile import SimpleUploadedFile

from foodqc.io.files import File
from foodqc.learn.estimators import tabular
from foodqc.learn.export.package import read_package
from tests.factories import create_steak_jpeg
from tests.fixtures.predictions import FIXTURE_DIRECTORY
from webapp.registry.models import ModelVersion

pytestmark = pytest.mark.once

SCORES = np.random.default_rng(0).normal(np.linspace(1, 9, 16), 0.2).round(3)
READINGS = np.random.default_rng(1).normal(np.outer(SCORES, [-2, 1.5, 0.5]) + np.array([50, 10, 20]), 0.5).round(2)


@pytest.fixture
def private_client(create_study_client):
    """A study in which every name contains "secret"."""
    client = create_study_client("Secret study")
    client.add_member("expert", "secret-trainer")
    files = {
        f"Secret brand/secret{index}.jpg": create_steak_jpeg(index, 2 * score) for index, score in enumerate(SCORES)
    }
    score_rows = [f"{path},Secret rater,{score}" for path, score in zip(files, SCORES, strict=True)]
    reading_rows = [f"secret{index},{SCORES[index]},{','.join(map(str, row))}" for index, row in enumerate(READINGS)]
    files["scores.csv"] = "\n".join(["image,rater,marbling", *score_rows])
    files["readings.csv"] = "\n".join(["sample,fat,L,a,b", *reading_rows])
    client.import_files(files, naming="{product}/{sample}")
    return client


def train_version(client, method, target="marbling", **params):
    job = client.call_api("post", "versions/", {"target": target, "method": method, **params}, role="secret-trainer")
    return client.run_job_to_completion(job)["id"]


def export_version(client, version_id):
    return client.call_api("post", f"versions/{version_id}/export/").getvalue()


def read_arrays(content):
    return safetensors.numpy.load(zipfile.ZipFile(io.BytesIO(content)).read("model.safetensors")).values()


def test_export_names_no_study_person_product_or_image(private_client):
    version_id = train_version(private_client, "texture-svr", rater="Secret rater")
    archive = zipfile.ZipFile(io.BytesIO(export_version(private_client, version_id)))
    assert b"The scores are those of one rater" in archive.read("card.md")
    assert [name for name in archive.namelist() if b"secret" in archive.read(name).lower()] == []


@pytest.mark.parametrize(("method", "method_settings"), [("texture-m5", {}), ("texture-cubist", {"neighbours": False})])
def test_export_of_rule_model_omits_training_scores(private_client, method, method_settings):
    pytest.importorskip("cubist")
    version_id = train_version(private_client, method, settings=method_settings | {"features": "means"})
    content = export_version(private_client, version_id)
    for array in read_arrays(content):
        stored_score_fraction = np.isclose(array.reshape(-1, 1), SCORES, atol=1e-5).any(axis=0).mean()
        assert stored_score_fraction <= 0.3
    package = read_package(File.from_bytes("model.foodqc", content))
    assert package.predict(File.from_bytes("new.jpg", create_steak_jpeg(50, 12))).value == pytest.approx(6, abs=1)


def test_export_of_cubist_with_neighbour_correction_is_rejected(private_client, monkeypatch):
    pytest.importorskip("cubist")
    monkeypatch.setattr(tabular, "product", lambda committee_counts, neighbour_counts: [(1, 5)])
    version_id = train_version(private_client, "texture-cubist", settings={"features": "means"})
    response = private_client.call_api("post", f"versions/{version_id}/export/", expected_status=400)
    assert "neighbours=false" in response["detail"]
    assert not private_client.study.changes.filter(action="downloaded").exists()


def test_export_of_readings_model_omits_training_readings(private_client):
    content = export_version(private_client, train_version(private_client, "colour-ann", "fat"))
    assert not any(array.shape == READINGS.shape for array in read_arrays(content))
    package = read_package(File.from_bytes("model.foodqc", content))
    assert not package.predict_readings(40, 17.5, 22.5).unfamiliar
    assert package.predict_readings(34, 12, 22.5).unfamiliar  # Each reading is in range, but not their combination.


@pytest.mark.parametrize("method", ["texture-m5", "texture-cubist", "colour-ann"])
def test_stored_model_with_training_rows_is_imported_but_not_exported(study_client, method):
    pytest.importorskip("cubist")
    content = lzma.decompress((FIXTURE_DIRECTORY / f"0.2.0/models/regress-{method}.foodqc.xz").read_bytes())
    upload = SimpleUploadedFile("m.foodqc", content)
    job = study_client.client.post(study_client.get_url("api-versions-import"), {"file": upload}).json()
    study_client.run_job_to_completion(job)
    response = study_client.call_api("post", f"versions/{ModelVersion.objects.get().pk}/export/", expected_status=400)
    assert "holds the values of every training sample" in response["detail"]
