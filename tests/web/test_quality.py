"""Limits, flags, drift, quick checks, reports and the directory watcher."""

import io

import cv2
import openpyxl
import pypdf
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from foodqc.synthetic.steak import generate_steak
from tests.factories import create_steak_files, create_steak_jpeg, encode_image
from webapp.imports.watching import DirectoryWatcher
from webapp.studies import cache

FORMULA_NAME = '=HYPERLINK("x")'
MARKUP_NAME = "<b>A&B</b> $\\frac{$ 肉松"


@pytest.fixture(autouse=True)
def cache_every_summary(monkeypatch):
    """Cache summaries as a large study does, so that the tests also detect stale ones."""
    monkeypatch.setattr(cache, "MIN_COMPUTE_SECONDS", -1)


def get_marbling_key(study_client):
    return f"attribute:{study_client.study.attributes.get().pk}"


def post_limit(study_client, role=None, expected_status=None, **fields):
    body = {"key": get_marbling_key(study_client), **fields}
    return study_client.call_api("post", "limits/", body, role, expected_status)


@pytest.fixture
def scored_client(study_client):
    """A study with scored lots and a minimum marbling of 5, but no model."""
    study_client.import_files(create_steak_files(), naming="{product}/{sample}")
    post_limit(study_client, role="manager", low=5)
    return study_client


@pytest.fixture
def production_client(trained_study_client):
    """The same study with a production model."""
    trained_study_client.call_api("post", f"versions/{trained_study_client.version.pk}/promote/")
    post_limit(trained_study_client, role="manager", low=5)
    return trained_study_client


def get_results_by_lot(study_client):
    return {row["name"]: row for row in study_client.call_api("get", "verdicts/")["results"]}


def list_verdicts(study_client, *lot_names):
    results = get_results_by_lot(study_client)
    return [results[name]["verdict"] for name in lot_names or results]


def test_scored_lots_below_minimum_fail(scored_client):
    assert list_verdicts(scored_client).count("fail") == 8


def test_limit_with_minimum_above_maximum_is_rejected(scored_client):
    assert "above the highest" in post_limit(scored_client, low=2, high=1, expected_status=400)["detail"]


def test_estimated_lots_are_evaluated_against_the_limit_of_their_product(production_client):
    files = {"N/fat.jpg": create_steak_jpeg(50, 15), "N/lean.jpg": create_steak_jpeg(53, 5)}
    production_client.import_files(files, naming="{product}/{sample}")
    assert list_verdicts(production_client, "fat", "lean") == ["pass", "fail"]

    fat_lot = get_results_by_lot(production_client)["fat"]
    post_limit(production_client, product=fat_lot["product"], high=fat_lot["value"])
    assert list_verdicts(production_client, "fat", "lean", "lot0") == ["check", "pass", "fail"]


def test_lot_with_blurred_image_needs_review_until_an_expert_scores_it(production_client):
    blurred_rgb = cv2.GaussianBlur(generate_steak(9, marbling_pct=15, width=200).rgb, (0, 0), 3)
    production_client.import_files({"N/blurred.png": encode_image(blurred_rgb)}, naming="{product}/{sample}")
    (flag,) = production_client.call_api("get", "flags/")["results"]
    assert flag["reason"] == "blurred"
    assert list_verdicts(production_client, "blurred") == ["check"]
    assert "1 flagged photo" in production_client.get_page("study-summary", role="manager").text

    score = {"image": flag["image"], "attribute": production_client.version.model.attribute_id, "value": 7}
    production_client.call_api("post", "scores/", score)
    production_client.post_form("flags", flag=flag["id"], role="expert")
    assert list_verdicts(production_client, "blurred") == ["pass"]
    assert production_client.call_api("get", "flags/")["count"] == 0


def import_dated_lots(study_client):
    """Import 21 lots of product N whose scores exceed their true marbling. The last score is an outlier."""
    files = {}
    rows = ["image,product,sample,date,marbling"]
    for index in range(21):
        score = 16 if index == 20 else 7 + index % 2 / 10
        files[f"{index}.jpg"] = create_steak_jpeg(100 + index, 8)
        rows.append(f"{index}.jpg,N,lot {index},2027-01-{index + 1:02},{score}")
    study_client.import_files(files | {"scores.csv": "\n".join(rows)})


def test_drift_with_biased_estimates_prompts_retraining(production_client):
    assert "too few new samples" in production_client.get_page("drift").text
    import_dated_lots(production_client)
    assert "too low on average" in production_client.get_page("drift").text
    assert "Retrain marbling v1" in production_client.get_page("study-summary").text


def test_control_chart_signals_outlier(scored_client):
    import_dated_lots(scored_client)
    page = scored_client.get_page("control-chart", product=scored_client.study.products.get(name="N").pk)
    signals = [(lot_name, rule_name) for _, lot_name, _, rule_name in page.context["signals"].rows]
    assert signals == [("lot 20", "Beyond a control limit")]
    assert "beyond a control limit" in scored_client.get_page("study-summary").text


def run_quick_check(study_client, content):
    """Submit `content` as an image, run its jobs, and return the text of the result page."""
    response = study_client.post_form("check", photo=SimpleUploadedFile("IMG.jpg", content), sample="L7")
    assert "Queued" in response.text
    study_client.run_queued_jobs()
    return study_client.client.get(response.request["PATH_INFO"]).text


def test_quick_check_shows_estimate_and_verdict(production_client):
    text = run_quick_check(production_client, create_steak_jpeg(53, 5))
    for expected in ("L7", "Fail", "outside specification (minimum 5)", "90% interval"):
        assert expected in text


def test_quick_check_of_invalid_file_shows_error(study_client):
    assert "is not a JPEG" in run_quick_check(study_client, b"nothing")


def use_names_with_markup(study_client):
    """Rename two products, and add a ranking, with names that a PDF, workbook or page could interpret."""
    for product, name in zip(study_client.study.products.all(), (FORMULA_NAME, MARKUP_NAME), strict=False):
        study_client.call_api("patch", f"products/{product.pk}/", {"name": name})
    criteria = [{"key": get_marbling_key(study_client), "direction": "higher"}]
    study_client.call_api("post", "rankings/", {"name": "<i>Best</i>", "criteria": criteria})


def download_report(study_client, report_format):
    """Return the report that the manager requested, after checking that the owner cannot download it."""
    job = study_client.call_api("post", "reports/", {"format": report_format}, role="manager")
    study_client.run_job_to_completion(job)
    study_client.call_api("get", f"exports/{job['id']}/", expected_status=404)
    return io.BytesIO(study_client.call_api("get", f"exports/{job['id']}/", role="manager").getvalue())


def test_pdf_report_has_all_sections_and_literal_names(production_client):
    use_names_with_markup(production_client)
    pages = pypdf.PdfReader(download_report(production_client, "pdf")).pages
    text = " ".join(page.extract_text() for page in pages)
    for expected in ("<i>Best</i>", "<b>A&B</b>", "8 fail", "Model marbling v1"):
        assert expected in text
    assert sum(len(page.images) for page in pages) >= 6


def test_workbook_report_stores_names_as_text(production_client):
    use_names_with_markup(production_client)
    workbook = openpyxl.load_workbook(download_report(production_client, "xlsx"))
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    assert FORMULA_NAME in [cell.value for cell in cells]
    assert not any(cell.data_type == "f" for cell in cells)


def test_pages_escape_product_names(scored_client):
    use_names_with_markup(scored_client)
    for page_name in ("quality", "control-chart", "study-summary", "limits", "by-one"):
        assert "<b>A" not in scored_client.get_page(page_name).text, page_name


class TestDirectoryWatcher:
    JPEG = create_steak_jpeg(1, 5)

    @pytest.fixture
    def watcher(self, tmp_path):
        (tmp_path / "a.jpg").write_bytes(self.JPEG[:2000])
        return DirectoryWatcher(tmp_path, 0, set())

    def test_truncated_file_is_reported_once(self, watcher):
        assert watcher.poll_directory() == ([], [])
        assert "truncated" in watcher.poll_directory().errors[0]
        assert watcher.poll_directory() == ([], [])

    def test_completed_file_is_returned_once(self, watcher, tmp_path):
        for _ in range(3):
            watcher.poll_directory()
        path = tmp_path / "a.jpg"
        path.write_bytes(self.JPEG)
        assert [watcher.poll_directory().ready_paths for _ in range(3)] == [[], [path], []]
