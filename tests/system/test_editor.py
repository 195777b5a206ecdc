"""The annotation editor and the scoring page, driven by real pointer and keyboard events."""

import itertools
import json

import pytest
from playwright.sync_api import expect

from tests.factories import create_noise_png, write_files
from tests.installation import Installation
from tests.system.editor import IMAGE_SIZE_PX, EditorPage
from tests.system.pages import CREATE_OWNER_SCRIPT, PASSWORD

pytestmark = pytest.mark.once

IMAGE_COUNT = 24
"""Each test edits its own image."""
SETUP_SCRIPT = f"""{CREATE_OWNER_SCRIPT}
from webapp.annotation.services.labels import add_label
from webapp.annotation.services.workflow import assign_images
from webapp.scoring.services.rounds import open_round
from webapp.studies.models import Study
study = Study.objects.get()
add_label(study, "knot", owner)
add_label(study, "pore", owner)
assign_images(study, study.images.all(), [owner], 1, owner)
open_round(study, owner, study.attributes.create(name="fibrosity", minimum=1, maximum=10), [owner])
"""


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """An installation without pretrained weights, whose owner has `IMAGE_COUNT` images to annotate and score."""
    directory = tmp_path_factory.mktemp("editor")
    installation = Installation(directory / "home", HF_HOME=str(directory / "no-weights"), HF_HUB_OFFLINE="1")
    files = {f"{seed}.png": create_noise_png(seed, (IMAGE_SIZE_PX, IMAGE_SIZE_PX)) for seed in range(IMAGE_COUNT)}
    installation.run_command("import", "s", write_files(directory / "images", files), "--px-per-mm", 10)
    installation.run_python(SETUP_SCRIPT)
    yield installation.start_server()
    installation.stop_server()


@pytest.fixture(scope="module")
def unused_annotation_ids():
    return itertools.count(1)


@pytest.fixture
def editor(sign_in, unused_annotation_ids):
    return EditorPage(sign_in(), next(unused_annotation_ids))


@pytest.fixture
def editor_with_square(editor):
    """The editor in select mode, with a saved and selected square from (100, 100) to (200, 200)."""
    editor.draw_square(100)
    editor.wait_until_saved(10)
    editor.press_keys("v")
    editor.click_points((150, 150))
    expect(editor.page.locator("#size")).to_contain_text("mm²")
    return editor


def test_vertices_can_be_moved_inserted_and_removed_and_each_step_undone(editor_with_square):
    editor = editor_with_square
    editor.drag_pointer((200, 200), (200, 300))
    editor.wait_until_saved(15)
    editor.drag_pointer((100, 150), (60, 150))  # Dragging an edge inserts a vertex.
    editor.wait_until_saved(17)
    editor.page.mouse.move(*editor.convert_to_page((60, 150)))
    editor.page.keyboard.down("Alt")
    editor.click_points((60, 150))
    editor.page.keyboard.up("Alt")
    editor.wait_until_saved(15)
    editor.press_keys("Control+z", "Control+z", "Control+z")
    editor.wait_until_saved(10)


def test_merge_reverses_the_split_of_a_region_with_a_hole(editor_with_square):
    editor = editor_with_square
    editor.draw_square(110, 110, 32, tool_key="c")
    editor.wait_until_saved(9)
    editor.press_keys("s")
    editor.click_points((160, 80))
    editor.page.mouse.dblclick(*editor.convert_to_page((160, 220)))
    editor.wait_until_saved(4, 5)
    editor.press_keys("v")
    editor.page.keyboard.down("Shift")
    editor.click_points((180, 150))
    editor.page.keyboard.up("Shift")
    editor.press_keys("m")
    editor.wait_until_saved(9)


def test_delete_key_removes_only_the_selected_region(editor):
    editor.draw_square(50)
    editor.draw_square(200, size_px=142)
    editor.wait_until_saved(10, 20)
    editor.press_keys("v")
    editor.click_points((100, 150))
    editor.press_keys("Delete")
    editor.wait_until_saved(20)


def test_self_intersecting_polygon_is_repaired_and_reported(editor):
    editor.press_keys("p")
    editor.click_points((250, 280), (350, 360), (350, 280), (250, 360))
    editor.press_keys("Enter")
    expect(editor.page.get_by_text("was repaired")).to_be_visible()
    editor.wait_until_saved(4)


def test_assistance_without_weights_is_reported_and_adds_no_region(editor_with_square):
    editor = editor_with_square
    editor.press_keys("a")
    editor.click_points((50, 50))
    expect(editor.page.get_by_text("Assistance is off")).to_be_visible()
    editor.press_keys("Escape")
    editor.wait_until_saved(10)


def test_saved_regions_are_listed_after_a_reload(editor):
    editor.draw_square(50)
    editor.draw_square(200)
    editor.wait_until_saved(10, 10)
    editor.page.reload()
    expect(editor.page.locator("#regions button")).to_have_count(2)


def submit_and_return(editor):
    """Submit the annotation, wait for the next one to open, and go back."""
    editor.press_keys("Control+Enter")
    editor.page.wait_for_selector(f"[data-shown='{editor.annotation_id + 1}']")
    editor.press_keys("ArrowLeft")
    expect(editor.page.get_by_role("button", name="Reopen")).to_be_visible()


def test_export_has_the_submitted_geometry_and_labels(editor_with_square):
    editor = editor_with_square
    page = editor.page
    editor.draw_square(110, 110, 32, tool_key="c")
    editor.wait_until_saved(9)
    editor.press_keys("v")
    editor.drag_pointer((180, 180), (280, 180))  # Moves the whole region.
    editor.press_keys("Escape", "2", "f")
    editor.drag_pointer((20, 250), (120, 250), (120, 370), (20, 370), (20, 255))
    editor.wait_until_saved(9, 12)
    submit_and_return(editor)

    page.get_by_role("link", name="Annotate").click()
    page.get_by_role("button", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    annotations = json.loads(download.value.path().read_text())["annotations"]
    knot, pore = sorted(annotations, key=lambda annotation: annotation["category_id"])
    assert "counts" in knot["segmentation"]
    assert knot["bbox"] == pytest.approx([200, 100, 100, 100], abs=2)
    assert pore["category_id"] == 2
    assert pore["area"] == pytest.approx(12_000, rel=0.03)


def test_autosave_retries_after_network_error_and_lost_response(editor):
    def drop_response(route):
        route.fetch()
        route.abort()

    page = editor.page
    page.context.set_offline(True)
    editor.draw_square(50)
    expect(page.locator("#save-status")).to_contain_text("Not saved yet")
    page.route("**/save/", drop_response, times=1)
    editor.draw_square(200)
    page.context.set_offline(False)
    editor.wait_until_saved(10, 10)
    expect(page.get_by_text("another tab")).to_be_hidden()


def test_autosave_resumes_after_an_expired_session_is_renewed(editor):
    editor.page.context.clear_cookies()
    editor.draw_square(50)
    editor.page.get_by_label("Password of owner").fill(PASSWORD)
    editor.press_keys("Enter")
    expect(editor.page.locator("#sign-in-again")).to_be_hidden()
    editor.wait_until_saved(10)


def test_autosave_recovers_edits_and_the_unfinished_sketch_of_a_closed_tab(editor):
    context = editor.page.context
    context.set_offline(True)
    editor.draw_square(50)
    editor.click_points((200, 200), (300, 200), (300, 300))
    editor.page.on("dialog", lambda dialog: dialog.accept())
    with editor.page.expect_event("close"):
        editor.page.close(run_before_unload=True)
    context.set_offline(False)
    EditorPage(context.new_page(), editor.annotation_id).wait_until_saved(5, 10)


@pytest.fixture
def conflicting_editor(editor):
    """A second tab whose square of 20,000 px² was rejected, because the first tab had saved one of 10,000 px²."""
    second_editor = EditorPage(editor.page.context.new_page(), editor.annotation_id)
    editor.draw_square(50)
    editor.wait_until_saved(10)
    second_editor.draw_square(200, size_px=142)
    expect(second_editor.page.get_by_role("button", name="Add my edits")).to_be_visible()
    return second_editor


def test_rejected_edits_can_be_added_to_the_other_tabs_revision(conflicting_editor):
    conflicting_editor.page.get_by_role("button", name="Add my edits").click()
    conflicting_editor.wait_until_saved(10, 20)


def test_rejected_edits_can_be_restored_from_the_history(conflicting_editor):
    page = conflicting_editor.page
    page.get_by_role("button", name="History").click()
    page.locator("#history li", has_text="Kept copy").get_by_role("button").click()
    conflicting_editor.wait_until_saved(20)


def test_polygon_can_be_drawn_by_touch(sign_in, unused_annotation_ids):
    editor = EditorPage(sign_in(has_touch=True), next(unused_annotation_ids))
    editor.page.get_by_role("button", name="Polygon").tap()
    for point in ((100, 100), (300, 100), (300, 200)):
        editor.page.touchscreen.tap(*editor.convert_to_page(point))
    editor.page.get_by_role("button", name="Keep").tap()
    editor.wait_until_saved(10)


def test_scoring_by_keyboard_resumes_after_a_reload(sign_in):
    page = sign_in()
    page.goto("/studies/s/rounds/")
    page.get_by_role("link", name="Start scoring").click()
    for position, score_text in enumerate(["7", "3,5"], start=1):
        expect(page.locator("#title")).to_have_text(f"Photo {position}")
        expect(page.locator("#scored-image")).to_be_visible()
        page.keyboard.type(f"{score_text}\n")
    expect(page.locator("#count")).to_have_text(f"2 of {IMAGE_COUNT} scored")
    page.reload()
    expect(page.locator("#title")).to_have_text("Photo 3")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#value")).to_have_value("3.5")
