"""Backups and data directories that earlier releases wrote open whole, and give the same results."""

import csv
import io
import json
import lzma
import zipfile

import pytest

from tests.fixtures.predictions import FIXTURE_DIRECTORY

REWORDED_TEXT = {
    "Pore measurement (threshold otsu, darker_by_pct 20.0, sharpen 0.5, shading_window_pct 50.0, min_area_px 4, "
    "region_px 0, skip_backdrop True)": "Pore measurement (Threshold: Automatic (Otsu); A pore is darker by (%): 20; "
    "Sharpening: 0.5; Shading window (% of the photo): 50; Smallest pore (px): 4; Side of the five fields (px): 0; "
    "Leave out a plain backdrop: yes)"
}
"""The current wording of sentences in a ranking's live result. Published editions keep their stored wording."""
RUN_QUEUED_JOBS_SCRIPT = """
from webapp.jobs.models import Job
from webapp.jobs.runner import run_job
from webapp.measurements.models import RegionStatistics
for job in Job.objects.all():
    run_job(job.pk)
areas = [label_statistics["area"] for label_statistics in RegionStatistics.objects.get().values.values()]
print(set(Job.objects.values_list("status", flat=True)), areas)"""
RENDER_MODEL_CARD_SCRIPT = """
from webapp.registry.model_card import render_card_markdown
from webapp.registry.models import ModelVersion
print(render_card_markdown(ModelVersion.objects.get()))"""


def assert_contains(actual, expected, path=""):
    """Assert that JSON `actual` holds all of `expected`. Objects may have gained keys, and floats may differ by rounding."""
    if isinstance(expected, dict):
        assert expected.keys() <= actual.keys(), path
        for key, value in expected.items():
            assert_contains(actual[key], value, f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), path
        for index, value in enumerate(expected):
            assert_contains(actual[index], value, f"{path}/{index}")
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, rel=1e-4, abs=1e-9), path
    elif "/result//" in path:  # The route `rankings/ID/result/`.
        assert actual == REWORDED_TEXT.get(expected, expected), path
    else:
        assert actual == expected, path


@pytest.mark.parametrize("backup", sorted(FIXTURE_DIRECTORY.glob("*/backup.zip")), ids=lambda path: path.parent.name)
def test_released_backup_gives_its_api_responses_and_estimates(installation, backup):
    installation.run_command("restore", backup)
    assert "no problems" in installation.run_command("check").stdout
    code = f"from tests.fixtures.results import collect_results; print(collect_results('{backup.parent.name}'))"
    expected = json.loads(lzma.decompress(backup.with_suffix(".json.xz").read_bytes()))
    assert_contains(json.loads(installation.run_python(code)), expected)


def test_backup_with_a_model_of_each_task_gives_their_predictions(installation):
    installation.run_command("restore", FIXTURE_DIRECTORY / "backup-0.2.0.zip")
    code = "from tests.fixtures.results import collect_task_predictions; print(collect_task_predictions())"
    expected = json.loads((FIXTURE_DIRECTORY / "backup-0.2.0.json").read_text())
    assert json.loads(installation.run_python(code)) == {
        name: pytest.approx(row, rel=2e-3) for name, row in expected.items()
    }


@pytest.fixture
def first_release_installation(installation):
    zipfile.ZipFile(FIXTURE_DIRECTORY / "home-0.1.0.zip").extractall(installation.home)
    return installation


def read_first_estimate(csv_text):
    return float(next(csv.DictReader(io.StringIO(csv_text)))["estimate"])


@pytest.mark.once
def test_first_release_model_gives_its_estimate(first_release_installation):
    output = first_release_installation.run_command("predict", "beef", "marbling", "new.jpg").stdout
    expected = read_first_estimate((first_release_installation.home / "expected.csv").read_text())
    assert read_first_estimate(output) == pytest.approx(expected, rel=1e-4)


@pytest.mark.once
def test_first_release_annotations_are_measured_after_upgrade(first_release_installation):
    assert first_release_installation.run_python(RUN_QUEUED_JOBS_SCRIPT) == "{'done'} [50.0]"


@pytest.mark.once
def test_first_release_model_has_a_card(first_release_installation):
    assert "marbling" in first_release_installation.run_python(RENDER_MODEL_CARD_SCRIPT)
