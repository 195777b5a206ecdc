"""Annotation, training and quality control in the browser, with real workers."""

import pytest
from playwright.sync_api import expect

from foodqc.synthetic.tissue import generate_tissue
from tests.api_client import ApiClient
from tests.browser import find_accessibility_violations
from tests.factories import create_spot_files, create_spot_image, create_steak_files, create_steak_jpeg, encode_image

pytestmark = pytest.mark.once

JOB_TIMEOUT_MS = 240_000


@pytest.fixture
def create_study(installation, create_first_owner):
    """A function that creates the study `s` from `files`, and returns the owner's page and an API client."""

    def create_study_from_files(files, template="blank", **import_options):
        page = create_first_owner()
        expect(page.get_by_role("link", name="Create a study")).to_be_visible()
        api = ApiClient(installation)
        api.request_json("", {"name": "s", "template": template})
        api.wait_for_job(api.start_import(files, naming="{product}/{sample}", **import_options))
        return page, api

    return create_study_from_files


def read_ranking(page, label_id):
    """Return each product's name and mean count of regions, as text, best first."""
    page.goto(f"/studies/s/rankings/by-one/?by=regions:{label_id}:count")
    rows = [text.split("\t") for text in page.locator("#table-ranking tbody tr").all_inner_texts()]
    return [(row[1], row[2]) for row in rows]


def open_next_annotation(page):
    page.goto("/studies/s/annotate/")
    page.get_by_role("button", name="Start outlining").click()
    expect(page.locator("#editor[data-shown]")).to_be_visible()


def draw_triangle_and_submit(page, expected_region_count):
    page.keyboard.press("n")
    viewer = page.locator("#viewer").bounding_box()
    for x_offset, y_offset in ((-30, 90), (30, 90), (0, 130)):
        page.mouse.click(viewer["x"] + viewer["width"] / 2 + x_offset, viewer["y"] + viewer["height"] / 2 + y_offset)
    page.keyboard.press("Enter")
    expect(page.locator("#region-count")).to_contain_text(str(expected_region_count))
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("Your queue is empty")).to_be_visible()


def test_train_form_keeps_time_budget_when_target_changes(create_study):
    page, _ = create_study(create_spot_files(annotated_count=2, unannotated_count=0), labels="1=knot")
    page.goto("/studies/s/models/?target=regions")
    page.get_by_label("Time budget").fill("0.15")
    page.locator("#method").evaluate("fields => fields.classList.add('before')")
    page.get_by_label("Target").dispatch_event("change")
    expect(page.locator("#method:not(.before)")).to_be_visible()
    expect(page.get_by_label("Time budget")).to_have_value("0.15")


def test_ranking_follows_annotation_then_prediction_then_edited_draft(create_study):
    files = create_spot_files(annotated_count=4, unannotated_count=0)
    files["Brand A/plain.png"] = encode_image(create_spot_image(30, 0)[0])
    files["Brand C/new.png"] = encode_image(create_spot_image(31, 9)[0])
    page, api = create_study(files, labels="1=knot")
    label_id = api.request_json("s/labels/")["results"][0]["id"]

    open_next_annotation(page)
    draw_triangle_and_submit(page, 1)
    assert read_ranking(page, label_id) == [("Brand B", "6"), ("Brand A", "1.67")]

    page.goto("/studies/s/models/?target=regions")
    page.get_by_label("Time budget").fill("0.15")
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_text("Lowest overlap")).to_be_visible(timeout=JOB_TIMEOUT_MS)
    assert find_accessibility_violations(page) == []
    page.get_by_role("button", name="Draft the other 1 photo").click()
    expect(page.get_by_role("cell", name="regions v1")).to_be_visible(timeout=JOB_TIMEOUT_MS)
    first_product, predicted_count = read_ranking(page, label_id)[0]
    assert first_product == "Brand C"

    open_next_annotation(page)
    expect(page.get_by_text("A draft by regions v1")).to_be_visible()
    edited_count = int(predicted_count) + 1
    draw_triangle_and_submit(page, edited_count)
    assert read_ranking(page, label_id)[0] == ("Brand C", str(edited_count))


def test_tissue_elements_are_classified_by_keyboard(create_study):
    page, api = create_study({"Fresh/1.png": encode_image(generate_tissue(0, size_px=260).rgb)}, "tissue")
    api.wait_for_job(api.request_json("s/jobs/?kind=predict")["results"][0])
    page.goto("/studies/s/annotate/")
    page.get_by_role("button", name="Classify regions").click()
    expect(page.locator("#status")).to_contain_text("Saved")
    element_count = page.get_by_role("option").count()
    for key in ("2", "2", "Delete", "ArrowLeft", "ArrowLeft", "1", "Shift+1"):
        page.keyboard.press(key)
    expect(page.locator("#status")).to_contain_text("0 unclassified · Saved")
    assert find_accessibility_violations(page) == []
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("nothing left to classify")).to_be_visible()
    statistics_by_label = api.request_json("s/tallies/")["results"][0]["values"]
    assert sorted(statistics["count"] for statistics in statistics_by_label.values()) == [1, element_count - 2]


def submit_promotion_form(page, button_name, version_number, reason):
    page.get_by_role("link", name="Models").click()
    page.get_by_role("link", name="Marbling").click()
    page.get_by_role("link", name="Versions and production").click()
    page.get_by_label("Version", exact=True).select_option(str(version_number))
    page.get_by_label("Reason").fill(reason)
    page.get_by_role("button", name=button_name).click()
    expect(page.locator("#table-promotions tbody tr").first).to_contain_text(reason)


def set_lower_limit(page, limit):
    page.get_by_role("link", name="Quality").click()
    page.get_by_role("link", name="Set a limit").click()
    page.get_by_label("Lowest allowed").fill(str(limit))
    page.get_by_role("button", name="Set limit").click()


def run_quick_check_on_phone(page, lot_name, jpeg):
    page.get_by_role("link", name="Quick check").click()
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_label("Lot").fill(lot_name)
    page.get_by_label("Photo").set_input_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": jpeg})
    page.get_by_role("button", name="Check this photo").click()


def test_lot_failed_by_production_version_stays_failed_after_rollback(create_study):
    split_table = "image,split\n" + "\n".join(f"lot{index}.jpg,test" for index in (2, 6, 10, 14))
    page, _ = create_study(create_steak_files() | {"split.csv": split_table.encode()})
    for method in ("texture-linear", "texture-svr"):
        page.goto(f"/studies/s/models/?method={method}")
        page.get_by_role("button", name="Train").click()
        expect(page.get_by_text("MAE on held-out samples")).to_be_visible(timeout=JOB_TIMEOUT_MS)
    page.get_by_role("link", name="Versions and production").click()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("On 4 samples that neither was trained on")).to_be_visible(timeout=JOB_TIMEOUT_MS)
    submit_promotion_form(page, "Put in production", 1, "The first")
    submit_promotion_form(page, "Put in production", 2, "Smaller error")

    set_lower_limit(page, 6)
    run_quick_check_on_phone(page, "Monday", create_steak_jpeg(53, 5))
    expect(page.get_by_text("(minimum 6)")).to_contain_text("Fail", timeout=JOB_TIMEOUT_MS)
    expect(page.get_by_text("marbling v2")).to_be_visible()
    assert find_accessibility_violations(page) == []

    page.set_viewport_size({"width": 1280, "height": 900})
    submit_promotion_form(page, "Roll back to v1", 1, "Complaints")
    page.goto("/")
    page.get_by_role("link", name="outside specification").click()
    expect(page.get_by_role("row", name="Monday")).to_contain_text("Fail")
    assert find_accessibility_violations(page) == []
