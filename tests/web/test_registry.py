"""Promoting, repeating, comparing, exporting and importing model versions, and sharing a prediction job."""

import io
import json
import lzma
import subprocess
import sys
import threading
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils.html import escape
from scipy import stats

from foodqc.io.files import File
from foodqc.learn.contracts import SegmentationResult
from foodqc.learn.export.package import build_package, read_package
from foodqc.learn.export.serialization import serialize_model
from tests.factories import create_steak_jpeg, create_zip, write_files
from tests.fixtures.predictions import FIXTURE_DIRECTORY
from webapp.core import storage
from webapp.jobs.models import Job
from webapp.jobs.runner import run_job
from webapp.registry.job_kinds import PREDICT_CHUNKS
from webapp.registry.models import Estimate, TrainingOverlap
from webapp.registry.services.inference.stages import StoredImagePipeline

BARRIER_TIMEOUT_SECONDS = 60


def train_version(study_client, method, **params):
    """Train a version of marbling, and return its ID."""
    job = study_client.call_api("post", "versions/", {"target": "marbling", "method": method, **params})
    return study_client.run_job_to_completion(job)["id"]


@pytest.fixture
def version_ids(trained_study_client):
    """The IDs of versions 1 and 2 of one model."""
    return trained_study_client.version.pk, train_version(trained_study_client, "texture-linear")


def get_finished_job(study_client, job):
    study_client.run_queued_jobs()
    return study_client.call_api("get", f"jobs/{job['id']}/")


def get_current_estimates():
    """Return the image path and version number of each current estimate, except held-out ones."""
    estimates = Estimate.objects.filter(is_current=True).exclude(training_overlap=TrainingOverlap.HELD_OUT)
    return set(estimates.values_list("image__path", "version__number"))


def test_promotion_to_production_removes_candidate_alias(study_client, version_ids):
    path = f"versions/{version_ids[1]}/promote/"
    assert study_client.call_api("post", path, {"alias": "candidate"})["aliases"] == ["candidate"]
    assert study_client.call_api("post", path, {"reason": "Better"}, role="expert")["aliases"] == ["production"]


def test_rollback_restores_previous_production_version_once(study_client, version_ids):
    first_id, second_id = version_ids
    rollback_path = f"versions/{second_id}/rollback/"
    assert "No earlier version" in study_client.call_api("post", rollback_path, {}, expected_status=400)["detail"]
    study_client.call_api("post", f"versions/{first_id}/promote/", {"reason": "First"})
    study_client.call_api("post", f"versions/{second_id}/promote/", {"reason": "Better"}, role="expert")
    assert study_client.call_api("post", rollback_path, {"reason": "Complaints"})["number"] == 1
    study_client.call_api("post", rollback_path, {}, expected_status=400)

    rows = study_client.get_page("versions", study_client.version.model_id).context["promotion_table"].rows
    assert [(user, reason.value) for _, user, _, reason in rows[:2]] == [
        (str(study_client.owner), "Complaints"),
        (str(study_client.users["expert"]), "Better"),
    ]


def test_promotion_applies_to_later_uploads_until_estimates_are_replaced(study_client, version_ids):
    first_id, second_id = version_ids
    study_client.import_files({"early.jpg": create_steak_jpeg(40, 9)})
    study_client.call_api("post", f"versions/{first_id}/promote/")
    study_client.import_files({"a.jpg": create_steak_jpeg(41, 9)})
    study_client.call_api("post", f"versions/{second_id}/promote/")
    study_client.import_files({"b.jpg": create_steak_jpeg(42, 9)})
    study_client.call_api("post", f"versions/{second_id}/rollback/")
    assert get_current_estimates() == {("a.jpg", 1), ("b.jpg", 2)}

    job = study_client.call_api("post", "estimates/", {"target": "marbling", "replace": True})
    study_client.run_job_to_completion(job)
    assert get_current_estimates() == {("early.jpg", 1), ("a.jpg", 1), ("b.jpg", 1)}
    assert Estimate.objects.filter(image__path="b.jpg").count() == 2


@pytest.mark.parametrize("action", ["promote", "export"])
def test_modified_model_file_is_rejected_although_cached(trained_study_client, action):
    version = trained_study_client.version
    storage.write_file(version.storage_path, b"changed")
    response = trained_study_client.call_api("post", f"versions/{version.pk}/{action}/", {}, expected_status=400)
    assert version.storage_path in response["detail"]


def test_repeat_after_data_changed_reproduces_metrics(trained_study_client):
    client = trained_study_client
    client.study.scores.update(value=1)
    client.call_api("delete", f"products/{client.study.products.first().pk}/")
    result = client.run_job_to_completion(client.call_api("post", f"versions/{client.version.pk}/repeat/"))
    assert result["version"] == 2
    assert result["metrics"] == client.training_result["metrics"]


def test_model_card_lists_library_versions(trained_study_client):
    assert "scikit-learn" in trained_study_client.get_page("model-card", trained_study_client.version.model_id, 1).text


def start_comparison(study_client, version_ids):
    first_id, second_id = version_ids
    return study_client.call_api("post", f"versions/{first_id}/compare/", {"other": second_id})


def test_comparison_without_unseen_samples_fails(study_client, version_ids):
    assert "and there are 0" in get_finished_job(study_client, start_comparison(study_client, version_ids))["error"]


def test_comparison_is_paired_t_test_on_unseen_samples(study_client, version_ids):
    model = study_client.version.model
    sample_names = ["lot0", "a", "b", "c", "d", "e"]  # Both versions were trained on another image of lot0.
    images = {
        f"Brand A/{name}.jpg": create_steak_jpeg(60 + index, 4 + 2 * index) for index, name in enumerate(sample_names)
    }
    study_client.import_files(images, naming="{product}/{sample}")
    for image in study_client.study.images.filter(scores=None):
        study_client.call_api("post", "scores/", {"image": image.pk, "attribute": model.attribute_id, "value": 4})

    result = study_client.run_job_to_completion(start_comparison(study_client, version_ids))
    errors = [[abs(row[key] - 4) for row in result["rows"]] for key in ("second", "first")]
    assert result["samples"] == 5
    assert (result["low"], result["high"]) == pytest.approx(tuple(stats.ttest_rel(*errors).confidence_interval()))
    assert "Largest differences" in study_client.get_page("version-comparison", model.pk, first=1, second=2).text


@pytest.fixture
def exported_package(trained_study_client):
    return trained_study_client.call_api("post", f"versions/{trained_study_client.version.pk}/export/").getvalue()


def import_package(study_client, content):
    """Import `content` as a model, and return the finished job."""
    upload = SimpleUploadedFile("m.foodqc", content)
    response = study_client.client.post(study_client.get_url("api-versions-import"), {"file": upload})
    return get_finished_job(study_client, response.json())


def read_zip_entries(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def estimate_images(study_client, images):
    """Import `images`, and estimate them with the study's only version."""
    study_client.import_files(images, estimate_with=study_client.study.models.get().versions.get().pk)


def test_imported_version_recognises_its_training_images(exported_package, create_study_client):
    other_client = create_study_client("Other")
    assert import_package(other_client, exported_package)["result"]["summary"] == "Imported marbling v1."
    assert "in another study" in other_client.get_page("model", other_client.study.models.get().pk).text
    estimate_images(other_client, {"old.jpg": create_steak_jpeg(0, 2)})
    assert other_client.study.images.get().estimates.get().training_overlap == TrainingOverlap.SEEN


def test_exported_version_gives_same_estimate_in_other_study_and_without_django(
    study_client, exported_package, create_study_client, tmp_path
):
    image = create_steak_jpeg(70, 11)
    other_client = create_study_client("Other")
    import_package(other_client, exported_package)
    for client in (study_client, other_client):
        estimate_images(client, {"new.jpg": image})
    script = (
        "import sys, foodqc; print(foodqc.load('m.foodqc').predict('p.jpg').value); assert 'django' not in sys.modules"
    )
    directory = write_files(tmp_path, {"m.foodqc": exported_package, "p.jpg": image})
    library_estimate = float(subprocess.check_output([sys.executable, "-c", script], cwd=directory))
    stored_estimates = list(Estimate.objects.filter(image__path="new.jpg").values_list("value", flat=True))
    assert stored_estimates == pytest.approx([library_estimate] * 2)


def test_exported_package_contains_no_image_path(exported_package):
    assert b"lot0" not in b"".join(read_zip_entries(exported_package).values())


def test_import_with_modified_weights_is_rejected(study_client, exported_package):
    entries = read_zip_entries(exported_package)
    entries["model.safetensors"] = entries["model.safetensors"][:-1] + b"x"
    assert (
        "model.safetensors in m.foodqc has been changed" in import_package(study_client, create_zip(entries))["error"]
    )
    assert study_client.study.models.get().versions.count() == 1


def test_import_with_invalid_manifest_is_rejected(study_client, exported_package):
    entries = read_zip_entries(exported_package)
    entries["manifest.json"] = json.dumps(json.loads(entries["manifest.json"]) | {"evaluation": {"metrics": "<b>"}})
    assert "does not hold a model that works" in import_package(study_client, create_zip(entries))["error"]
    assert study_client.study.models.get().versions.count() == 1


def read_stored_package(name):
    """Return the package `name` that FoodQC 0.2.0 exported."""
    return lzma.decompress((FIXTURE_DIRECTORY / f"0.2.0/models/{name}.foodqc.xz").read_bytes())


@pytest.mark.parametrize("name", ["regress-texture-svr", "segment-auto", "classify-rbnn"])
def test_imported_version_with_reduced_evaluation_is_shown_but_not_repeated(study_client, name):
    version_id = import_package(study_client, read_stored_package(name))["result"]["id"]
    version = study_client.study.models.get().versions.get()
    assert escape(version.verdict) in study_client.get_page("models").text
    assert "in another study" in study_client.get_page("model", version.model_id).text
    assert version.description in study_client.get_page("versions", version.model_id).text
    response = study_client.call_api("post", f"versions/{version_id}/repeat/", expected_status=400)
    assert "cannot be repeated" in response["detail"]


def test_import_of_segmenter_without_labels_is_rejected(study_client, monkeypatch):
    package = read_package(File.from_bytes("m.foodqc", read_stored_package("segment-auto")))
    package.model.segmenter.labels_ = []
    monkeypatch.setattr(type(package.model), "predict", lambda *args: SegmentationResult([]))
    content = build_package(serialize_model(package.model), package.about, "")
    assert "does not hold a model that works" in import_package(study_client, content)["error"]
    assert not study_client.study.models.exists()


def test_import_of_non_zip_file_is_rejected(study_client):
    assert "not a complete ZIP" in import_package(study_client, b"\x80\x04pickle")["error"]
    assert not study_client.study.models.exists()


@pytest.mark.once
@pytest.mark.parametrize(("method", "method_settings"), [("shallow-cnn", {}), ("resnet18-head", {"input_px": "160"})])
def test_onnx_export_of_network_offers_download(trained_study_client, require_weights, method, method_settings):
    require_weights("timm/resnet18.a1_in1k")
    client = trained_study_client
    version_id = train_version(client, method, minutes=0.05, settings=method_settings)
    job = client.call_api("post", f"versions/{version_id}/onnx/")
    client.run_job_to_completion(job)
    assert b"foodqc" in client.call_api("get", f"exports/{job['id']}/").getvalue()


@pytest.mark.once
def test_onnx_export_of_other_method_fails_with_reason(trained_study_client):
    job = trained_study_client.call_api("post", f"versions/{trained_study_client.version.pk}/onnx/")
    assert "has no ONNX form" in get_finished_job(trained_study_client, job)["error"]


def test_prediction_with_second_worker_processes_each_image_once(trained_study_client, monkeypatch):
    client = trained_study_client
    client.import_files({f"{index}.jpg": create_steak_jpeg(80 + index, 8) for index in range(12)})
    job = client.call_api("post", "estimates/", {"target": "marbling"})

    def run_second_worker():
        run_job(Job.objects.get(kind=PREDICT_CHUNKS.name).pk)
        connection.close()

    second_worker = threading.Thread(target=run_second_worker)
    both_workers_busy = threading.Barrier(2)
    process_images = StoredImagePipeline.process_images
    calls = []

    def record_and_process_images(pipeline, image_ids, context):
        calls.append((threading.get_ident(), image_ids))
        call_count = len(calls)
        if call_count == 1:
            second_worker.start()
        if call_count <= 2:
            both_workers_busy.wait(BARRIER_TIMEOUT_SECONDS)
        return process_images(pipeline, image_ids, context)

    monkeypatch.setattr(StoredImagePipeline, "process_images", record_and_process_images)
    run_job(job["id"])
    second_worker.join()
    assert client.run_job_to_completion(job)["summary"] == "Estimated 12 photos."
    assert len({thread_id for thread_id, _ in calls}) == 2
    processed_ids = [image_id for _, image_ids in calls for image_id in image_ids]
    assert sorted(processed_ids) == sorted(client.study.images.values_list("pk", flat=True))
