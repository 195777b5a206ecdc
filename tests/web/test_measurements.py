"""Pore measurements in a study. `test_measurement_kinds.py` has the tests that apply to every kind."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from foodqc.measure.settings import PoreSettings
from foodqc.synthetic.crumb import generate_crumb
from tests.factories import encode_image
from webapp.measurements.kinds.base import get_kind

FINE_CRUMB = generate_crumb(0, porosity_pct=12, size_px=200)
OPEN_CRUMB = generate_crumb(0, porosity_pct=30, size_px=200)
FILES = {"fine/1.png": encode_image(FINE_CRUMB.rgb), "open/1.png": encode_image(OPEN_CRUMB.rgb)}


@pytest.fixture
def crumb_client(create_study_client):
    study_client = create_study_client(template="crumb")
    study_client.import_files(FILES, naming="{product}/{sample}")
    return study_client


def list_values(study_client):
    return [row["values"] for row in study_client.call_api("get", "measurements/")["results"]]


def set_study_scale(study_client, px_per_mm):
    study_client.post_form("set-scale", study_client.study.images.first().pk, px_per_mm=px_per_mm, scope="study")


def get_preview_context(study_client, **overrides):
    initial_values = study_client.get_page("pores").context["form"].initial
    return study_client.get_page("pore-preview", **initial_values | overrides).context


def test_serialized_settings_match_those_of_stored_measurements():
    assert get_kind("pores").serialize_settings(PoreSettings(region_px=900)) == (
        '{"darker_by_pct": 20.0, "min_area_px": 4, "region_px": 900, "shading_window_pct": 50.0, "sharpen": 0.5, '
        '"skip_backdrop": true, "threshold": "otsu"}'
    )


def test_imported_images_are_measured_and_ranked(crumb_client):
    ranks = crumb_client.call_api("get", "sources/ranking/", {"by": "measurement:porosity_pct"})
    expected = [100 * crumb.pores.mean() for crumb in (OPEN_CRUMB, FINE_CRUMB)]
    assert [rank["mean"] for rank in ranks] == pytest.approx(expected, abs=0.5)


def test_new_scale_hides_old_measurements(crumb_client):
    set_study_scale(crumb_client, 10)
    assert list_values(crumb_client) == []


def test_new_scale_remeasures_in_mm(crumb_client):
    mean_area_px = list_values(crumb_client)[0]["mean_pore_area_px"]
    set_study_scale(crumb_client, 10)
    crumb_client.run_queued_jobs()
    assert list_values(crumb_client)[0]["mean_pore_area_mm2"] == pytest.approx(mean_area_px / 100)
    assert crumb_client.call_api("get", "sources/ranking/", {"by": "measurement:pores_0.1_to_1_mm2"})[0]["mean"] > 0


def test_new_settings_hide_old_measurements(crumb_client):
    crumb_client.call_api("post", "measurements/", {"region_px": 900})
    assert list_values(crumb_client) == []


def test_job_reports_image_smaller_than_its_fields(crumb_client):
    result = crumb_client.run_job_to_completion(crumb_client.call_api("post", "measurements/", {"region_px": 900}))
    assert "fine/1.png: The image is 200 × 200 px" in result["problems"][0]


def test_preview_uses_form_values_and_stores_nothing(crumb_client):
    default_count = dict(get_preview_context(crumb_client, min_area_px=4)["values"])["Pore count"]
    large_pore_count = dict(get_preview_context(crumb_client, min_area_px=150)["values"])["Pore count"]
    assert large_pore_count < default_count
    assert list_values(crumb_client)[0]["pore_count"] == default_count


def test_preview_with_invalid_setting_names_the_field(crumb_client):
    assert "Sharpening" in get_preview_context(crumb_client, sharpen="x")["error"]


def test_measure_endpoint_applies_scale_without_a_study(study_client):
    body = {"file": SimpleUploadedFile("a.png", FILES["fine/1.png"]), "px_per_mm": 10}
    assert study_client.client.post("/api/measure/", body).json()["measured_area_mm2"] == 400
