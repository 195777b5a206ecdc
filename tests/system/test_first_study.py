"""A new user's first study in the browser, from an empty installation to estimates and a ranking.

Each module-scoped fixture performs one step of the workflow once, and the tests check that step's outcome.
"""

import re

import pytest
from playwright.sync_api import expect

from tests.factories import create_steak_files, create_steak_jpeg, create_zip, write_files
from tests.system.editor import FIT_PADDING_PX
from tests.system.pages import submit_study_form

pytestmark = pytest.mark.once

FIND_POINT_SCRIPT = """canvas => {
    const {data, width} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const isBlue = index => data[4 * index + 2] - data[4 * index] > 90;
    let index = 0;
    while (index < data.length / 4 && !(isBlue(index) && isBlue(index - 3 * width) && isBlue(index + 3 * width))) index++;
    return [index % width, Math.floor(index / width)];
}"""
"""Returns the position of the first blue point on a chart's canvas."""


def count_images(page):
    return page.request.get("/api/studies/steaks/images/").json()["count"]


def run_import(page):
    """Start the previewed import, and return the text of the finished job's page."""
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text(re.compile(r"Added \d+")).first).to_be_visible()
    return page.locator("main").inner_text()


@pytest.fixture(scope="module")
def steak_files():
    return create_steak_files()


@pytest.fixture(scope="module")
def study_url(owner_page):
    owner_page.get_by_role("link", name="Create a study").click()
    return submit_study_form(owner_page, "Steaks")


@pytest.fixture(scope="module")
def image_import_report(owner_page, study_url, steak_files, tmp_path_factory):
    """The report of uploading a directory with 16 images and a truncated one."""
    images = {path: content for path, content in steak_files.items() if path != "scores.csv"}
    images["Brand A/cut.jpg"] = images["Brand A/lot0.jpg"][:900]
    directory = write_files(tmp_path_factory.mktemp("upload") / "trip", images)
    owner_page.goto(study_url)
    owner_page.get_by_role("link", name="Next step").click()
    owner_page.locator("#directory").set_input_files(directory)
    owner_page.get_by_label("Take product and sample from").select_option("{product}/{sample}")
    expect(owner_page.get_by_text("4 products and 17 samples")).to_be_visible()
    return run_import(owner_page)


@pytest.fixture(scope="module")
def score_import_report(owner_page, study_url, steak_files, image_import_report):
    """The report of uploading scores with semicolons, decimal commas and an unrecognised column name."""
    table = steak_files["scores.csv"].decode().replace("image,", "Foto,").replace(",", ";")
    table = re.sub(r"\.(?=\d)", ",", table)
    owner_page.goto(study_url)
    owner_page.get_by_role("link", name="Next step").click()
    owner_page.locator("#files").set_input_files(
        {"name": "scores.csv", "mimeType": "text/csv", "buffer": table.encode()}
    )
    owner_page.get_by_label("Role of Foto").select_option("image")
    expect(owner_page.get_by_text("needs a column named")).to_be_hidden()
    owner_page.get_by_label("Role of marbling").select_option("score")
    return run_import(owner_page)


@pytest.fixture(scope="module")
def model_url(owner_page, study_url, score_import_report):
    """The page of a model that was trained with the form's defaults."""
    owner_page.goto(study_url)
    owner_page.get_by_role("link", name="Models").click()
    owner_page.get_by_role("button", name="Train").click()
    expect(owner_page.get_by_text("MAE on held-out samples")).to_be_visible(timeout=180_000)
    return owner_page.url


def test_directory_upload_imports_images_products_and_samples(image_import_report):
    assert "Added 16 photos, 4 products, 16 samples." in image_import_report


def test_directory_upload_reports_a_damaged_image(image_import_report):
    assert "trip/Brand A/cut.jpg is damaged" in image_import_report


def test_table_upload_imports_scores_with_the_selected_column_roles(score_import_report):
    assert "Added 16 scores, 1 attribute." in score_import_report


def test_chart_downloads_as_svg(owner_page, model_url):
    owner_page.goto(model_url)
    expect(owner_page.locator(".chart canvas").first).to_be_visible()
    with owner_page.expect_download() as download:
        owner_page.get_by_role("button", name="SVG").first.click()
    assert "True marbling" in download.value.path().read_text()


def test_chart_point_opens_its_image(owner_page, model_url):
    owner_page.goto(model_url)
    canvas = owner_page.locator(".chart canvas").first
    canvas.scroll_into_view_if_needed()
    x, y = canvas.evaluate(FIND_POINT_SCRIPT)
    canvas.click(position={"x": x, "y": y})
    expect(owner_page.get_by_text("estimated with its sample held out")).to_be_visible()


def test_line_drawn_on_a_ruler_sets_the_scale_of_every_image(owner_page, study_url, image_import_report):
    page = owner_page
    page.goto(f"{study_url}images/1/")
    page.get_by_role("button", name="Draw on a ruler").click()
    box = page.locator("#viewer").bounding_box()
    for fraction in (0.25, 0.75):
        page.mouse.click(box["x"] + fraction * box["width"], box["y"] + box["height"] / 2)
    page.get_by_label("Its real length").fill("10")
    zoom = min((box["width"] - 2 * FIT_PADDING_PX) / 200, (box["height"] - 2 * FIT_PADDING_PX) / 150)
    line_length_px = box["width"] / 2 / zoom
    assert float(page.get_by_label("Scale (px/mm)").input_value()) == pytest.approx(line_length_px / 10, abs=0.1)
    page.get_by_label("Apply to").select_option("study")
    page.get_by_role("button", name="Set scale").click()
    expect(page.get_by_text(f"px/mm on {count_images(page)} photos")).to_be_visible()


def test_uploaded_archive_is_estimated_and_its_product_is_ranked(owner_page, model_url):
    page = owner_page
    archive = create_zip({f"Brand E/{index}.jpg": create_steak_jpeg(90 + index, 8) for index in range(3)})
    page.goto(model_url)
    page.get_by_role("link", name="Estimate new photos").click()
    page.locator("#files").set_input_files({"name": "new.zip", "mimeType": "application/zip", "buffer": archive})
    page.get_by_label("Take product and sample from").select_option("{product}/{sample}")
    expect(page.get_by_text("1 product and 3 samples")).to_be_visible()
    page.get_by_role("button", name="Import and estimate").click()
    expect(page.get_by_role("cell", name="New sample")).to_have_count(3, timeout=120_000)
    page.get_by_role("link", name="Rank the products").click()
    product_cells = page.locator("#table-ranking td:nth-child(2)")
    expect(product_cells).to_have_count(5)
    expect(product_cells.first).to_have_text("Brand D")


def test_undo_restores_images_after_a_bulk_deletion(owner_page, study_url, model_url):
    page = owner_page
    image_count = count_images(page)
    page.goto(study_url)
    page.get_by_role("link", name="Samples", exact=True).click()
    page.get_by_label("Select this page").check()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No images yet")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".gallery img")).to_have_count(image_count)


def test_pore_preview_updates_when_a_setting_changes(owner_page, study_url, image_import_report):
    page = owner_page
    page.goto(study_url)
    page.get_by_role("link", name="Results", exact=True).click()
    page.get_by_role("link", name="Pore settings").click()
    pore_count_cell = page.locator("#pore-values tr", has_text="Pore count").locator("td").last
    expect(pore_count_cell).not_to_have_text("0")
    page.get_by_label("Smallest pore").fill("99999")
    expect(pore_count_cell).to_have_text("0")


def test_api_documentation_lists_the_routes(owner_page, study_url):
    owner_page.goto("/api/docs/")
    expect(owner_page.get_by_text("/api/measure/")).to_be_visible()
