"""Commands that run without a server."""

import csv
import io
import json
import subprocess
import sys

import pytest

from foodqc.synthetic.crumb import generate_crumb
from tests.factories import create_noise_png, create_steak_files, create_steak_jpeg, encode_image, write_files
from tests.installation import Installation

LIST_HEAVY_MODULES_SCRIPT = """
import sys, webapp.wsgi
from foodqc.learn.contracts import Task
from foodqc.learn.registry import get_methods
for task in Task:
    get_methods(task)
print([name for name in ("torch", "sklearn") if name in sys.modules])"""


def parse_csv_output(process):
    return list(csv.DictReader(io.StringIO(process.stdout)))


class ImportedStudy:
    """An installation after `foodqc import` of 16 scored steaks into the study "My beef"."""

    def __init__(self, directory):
        self.installation = Installation(directory / "home")
        self.data_directory = write_files(directory / "data", create_steak_files())
        self.import_output = self.installation.run_command(
            "import", "My beef", self.data_directory / "scores.csv"
        ).stdout


@pytest.fixture(scope="module")
def imported_study(tmp_path_factory):
    return ImportedStudy(tmp_path_factory.mktemp("imported"))


@pytest.fixture(scope="module")
def training_result(imported_study):
    process = imported_study.installation.run_command(
        "train", "My beef", "marbling", "--method", "texture-svr", "--json"
    )
    return json.loads(process.stdout)


def test_import_of_table_adds_its_images_and_scores(imported_study):
    assert "Added 16 photos, 16 scores" in imported_study.import_output


def test_import_repeated_with_study_slug_adds_nothing(imported_study):
    assert (
        "Nothing new"
        in imported_study.installation.run_command("import", "my-beef", imported_study.data_directory).stdout
    )


@pytest.mark.once
def test_predict_without_model_says_to_train(installation, tmp_path):
    directory = write_files(tmp_path / "data", create_steak_files(2))
    installation.run_command("import", "s", directory)
    assert (
        "Train one first"
        in installation.run_command("predict", "s", "marbling", directory, expect_success=False).stderr
    )


def test_train_json_reports_error_below_baseline(training_result):
    assert (training_result["version"], training_result["method"]) == (1, "texture-svr")
    assert training_result["metrics"]["mae"] < training_result["baseline"]["mae"] / 2


@pytest.mark.usefixtures("training_result")
def test_predict_with_corrupt_image_prints_other_rows_and_fails(imported_study, tmp_path):
    write_files(tmp_path, {"a.jpg": create_steak_jpeg(60, 12), "b.jpg": b"broken", "c.png": create_noise_png(1)})
    process = imported_study.installation.run_command("predict", "My beef", "marbling", tmp_path, expect_success=False)
    steak_row, noise_row = parse_csv_output(process)
    assert list(steak_row) == ["image", "estimate", "low", "high", "unfamiliar"]
    assert steak_row["image"] == str(tmp_path / "a.jpg")
    assert float(steak_row["low"]) < float(steak_row["estimate"]) == pytest.approx(6, abs=1.5)
    assert noise_row["unfamiliar"] == "true"
    assert "b.jpg is not a JPEG" in process.stderr


@pytest.mark.once
def test_import_with_missing_image_fails_and_names_the_row(installation, tmp_path):
    directory = write_files(tmp_path / "data", {"a.png": create_noise_png(1), "t.csv": "image,x\na.png,1\nb.png,2"})
    process = installation.run_command("import", "s", directory / "t.csv", expect_success=False)
    assert "Added 1 photo, 1 score" in process.stdout
    assert "row 3, column “image”" in process.stderr


@pytest.mark.once
def test_measure_without_study_names_its_units(installation, tmp_path):
    specimen = generate_crumb(0, size_px=300)
    directory = write_files(tmp_path / "bread", {"a.png": encode_image(specimen.rgb), "notes.md": "not a photo"})
    (row_in_mm,) = parse_csv_output(installation.run_command("measure", directory, "--px-per-mm", 10))
    (row_in_px,) = parse_csv_output(installation.run_command("measure", directory))
    assert list(row_in_mm)[:4] == ["image", "porosity_pct", "pore_count", "mean_pore_area_mm2"]
    assert float(row_in_mm["porosity_pct"]) == pytest.approx(100 * specimen.pores.mean(), abs=0.3)
    assert float(row_in_px["mean_pore_area_px"]) == pytest.approx(100 * float(row_in_mm["mean_pore_area_mm2"]))
    assert not list(installation.home.iterdir())


@pytest.mark.once
def test_web_process_imports_neither_torch_nor_scikit_learn(installation):
    command = [sys.executable, "-c", LIST_HEAVY_MODULES_SCRIPT]
    assert subprocess.run(command, env=installation.env, capture_output=True, text=True).stdout == "[]\n"
