"""Checks the pixels of each editor tool during and after a gesture, with the pointer moved in small steps."""

import numpy as np
import pytest
from playwright.sync_api import expect
from shapely import LineString, Point, Polygon, affinity, box

from foodqc.regions.shapes import to_coordinates
from foodqc.runtime import pretrained
from tests.factories import encode_image, write_files
from tests.installation import Installation
from tests.system.canvas import Canvas
from tests.system.editor import IMAGE_SIZE_PX, EditorPage
from tests.system.pages import CREATE_OWNER_SCRIPT, post_json

pytestmark = pytest.mark.once

ANNOTATION_URL = "/api/studies/s/annotations/1/"
SQUARE = box(40, 40, 160, 160)
DISC = Point(270, 260).buffer(80)
CORNERS = [(220, 40), (360, 60), (340, 150), (230, 130)]
SETUP_SCRIPT = f"""{CREATE_OWNER_SCRIPT}
from webapp.annotation.services.labels import add_label
from webapp.annotation.services.workflow import assign_images
from webapp.studies.models import Study
study = Study.objects.get()
add_label(study, "knot", owner)
assign_images(study, study.images.all(), [owner], 1, owner)
"""


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """One image of a red disc on brown, whose mid tones contrast with black and with white strokes."""
    directory = tmp_path_factory.mktemp("rendering")
    rows, columns = np.indices((IMAGE_SIZE_PX, IMAGE_SIZE_PX)) + 0.5
    disc_mask = np.hypot(columns - 270, rows - 260) < 80
    rgb = np.array([(110, 100, 80), (160, 50, 60)], np.uint8)[disc_mask.astype(int)]
    installation = Installation(directory / "home")
    installation.run_command("import", "s", write_files(directory / "images", {"disc.png": encode_image(rgb)}))
    installation.run_python(SETUP_SCRIPT)
    yield installation.start_server()
    installation.stop_server()


def replace_regions(page, geometries):
    annotation = page.request.get(ANNOTATION_URL).json()
    edits = [{"uid": region["uid"], "outline": None} for region in annotation["regions"]]
    edits += [
        {"uid": f"{annotation['revision']}-{index}", "label": 1, "outline": to_coordinates(geometry)}
        for index, geometry in enumerate(geometries)
    ]
    if edits:
        post_json(page, f"{ANNOTATION_URL}save/", {"base": annotation["revision"], "edits": edits})


@pytest.fixture
def canvas(request, sign_in):
    """The editor with `SQUARE` as its only region. An indirect parameter gives options of the browser context."""
    page = sign_in(**getattr(request, "param", {}))
    replace_regions(page, [])
    canvas = Canvas(EditorPage(page, 1))
    replace_regions(page, [SQUARE])
    canvas.editor = EditorPage(page, 1)
    canvas.assert_shows(SQUARE)
    return canvas


@pytest.fixture
def editor(canvas):
    return canvas.editor


def move_and_click(editor, points):
    for point in points:
        editor.move_pointer(point)
        editor.click_points(point)


def select_square(editor):
    move_and_click(editor, [(100, 100)])
    expect(editor.page.locator("#size")).to_contain_text("Area")


@pytest.mark.parametrize(
    "canvas",
    [{}, {"device_scale_factor": 2}, {"viewport": {"width": 360, "height": 740}}],
    ids=["desktop", "high-density", "phone"],
    indirect=True,
)
def test_polygon_shows_only_the_current_sketch(editor, canvas):
    editor.press_keys("n")
    move_and_click(editor, CORNERS[:2])
    editor.move_pointer(CORNERS[2])
    canvas.assert_shows(SQUARE, Polygon(CORNERS[:3]))
    move_and_click(editor, CORNERS[2:])
    editor.press_keys("Enter")
    editor.move_pointer((100, 300))
    canvas.assert_shows(SQUARE, Polygon(CORNERS), Point(100, 300))


@pytest.mark.parametrize("key", ["n", "c", "s"], ids=["polygon", "hole", "split"])
def test_escape_clears_the_sketch_and_then_the_cursor(editor, canvas, key):
    editor.press_keys(key)
    move_and_click(editor, CORNERS[:3])
    editor.move_pointer(CORNERS[3])
    editor.press_keys("Escape")
    expect(editor.page.locator("#size")).to_be_empty()
    editor.move_pointer((100, 300))
    canvas.assert_shows(SQUARE, Point(100, 300))
    editor.press_keys("Escape")
    canvas.assert_shows(SQUARE)


def test_backspace_clears_the_last_edge(editor, canvas):
    editor.press_keys("n")
    move_and_click(editor, CORNERS[:3])
    editor.press_keys("Backspace")
    editor.move_pointer(CORNERS[3])
    canvas.assert_shows(SQUARE, Polygon([*CORNERS[:2], CORNERS[3]]))


def test_freehand_shows_only_the_current_stroke(editor, canvas):
    editor.press_keys("f")
    editor.start_drag(CORNERS[0], *CORNERS[1:3])
    canvas.assert_shows(SQUARE, Polygon(CORNERS[:3]))
    editor.move_pointer(CORNERS[3])
    editor.page.mouse.up()
    editor.press_keys("v")
    canvas.assert_shows(SQUARE, Polygon(CORNERS))


def test_hole_shows_the_sketch_and_then_the_cut_region(editor, canvas):
    hole = [(70, 70), (130, 70), (130, 130), (70, 130)]
    editor.press_keys("c")
    move_and_click(editor, hole[:2])
    editor.move_pointer(hole[2])
    canvas.assert_shows(SQUARE, Polygon(hole[:3]))
    move_and_click(editor, hole[2:])
    editor.press_keys("Enter", "v")
    canvas.assert_shows(SQUARE - Polygon(hole))


def test_split_shows_one_line_and_merge_removes_it(editor, canvas):
    editor.press_keys("s")
    move_and_click(editor, [(100, 20)])
    editor.move_pointer((220, 120), (100, 190))
    canvas.assert_shows(SQUARE, LineString([(100, 20), (100, 190)]))
    editor.click_points((100, 190))
    editor.press_keys("Enter", "v")
    canvas.assert_shows(box(40, 40, 100, 160), box(100, 40, 160, 160))
    editor.press_keys("Escape")
    editor.page.keyboard.down("Shift")
    move_and_click(editor, [(70, 100), (130, 100)])
    editor.page.keyboard.up("Shift")
    editor.press_keys("m")
    editor.move_pointer((300, 100))
    canvas.assert_shows(SQUARE)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ((160, 160), Polygon([(40, 40), (160, 40), (240, 200), (40, 160)])),
        ((160, 100), Polygon([(40, 40), (160, 40), (240, 200), (160, 160), (40, 160)])),
        ((100, 100), affinity.translate(SQUARE, 140, 100)),
    ],
    ids=["vertex", "edge", "region"],
)
def test_drag_shows_only_the_current_shape_and_undo_restores_the_old_one(editor, canvas, start, expected):
    select_square(editor)
    editor.start_drag(start, (300, 100), (240, 200))
    canvas.assert_shows(expected)
    editor.page.mouse.up()
    editor.move_pointer((380, 20))
    editor.press_keys("Escape")
    canvas.assert_shows(expected)
    editor.press_keys("Control+z")
    canvas.assert_shows(SQUARE)


def test_removing_a_vertex_and_deleting_the_region_leave_no_stray_pixels(editor, canvas):
    select_square(editor)
    editor.page.get_by_role("button", name="Remove vertices").click()
    move_and_click(editor, [(160, 160)])
    editor.move_pointer((160, 40), (100, 40))
    canvas.assert_shows(Polygon([(40, 40), (160, 40), (40, 160)]))
    editor.press_keys("Delete")
    canvas.assert_shows()


def test_hidden_regions_leave_only_the_sketch(editor, canvas):
    editor.press_keys("h", "n")
    move_and_click(editor, CORNERS[:2])
    editor.move_pointer(CORNERS[2])
    canvas.assert_shows(Polygon(CORNERS[:3]))
    editor.press_keys("h")
    canvas.assert_shows(SQUARE, Polygon(CORNERS[:3]))


def test_panning_and_zooming_in_mid_sketch_leave_no_stray_pixels(editor, canvas):
    editor.press_keys("n")
    move_and_click(editor, CORNERS[:2])
    editor.page.keyboard.down("Space")
    editor.start_drag((200, 300), (100, 250))
    editor.page.wait_for_timeout(200)  # A pause before the release prevents kinetic panning.
    editor.page.mouse.up()
    editor.page.keyboard.up("Space")
    editor.page.mouse.wheel(0, -300)
    editor.move_pointer((300, 300))
    editor.page.wait_for_timeout(500)
    editor.press_keys("o")
    editor.move_pointer(CORNERS[2])
    canvas.assert_shows(SQUARE, Polygon(CORNERS[:3]))


def test_changing_the_tool_never_moves_the_image(editor):
    for width in (360, 800, 1024, 1100):
        editor.page.set_viewport_size({"width": width, "height": 700})
        viewer_boxes = set()
        for key in "nfacsv":
            editor.press_keys(key)
            viewer_boxes.add(tuple(editor.page.locator("#viewer").bounding_box().values()))
        assert len(viewer_boxes) == 1, width
    expect(editor.page.get_by_role("button", name="Merge")).to_be_visible()
    expect(editor.page.locator("[data-command=finish]")).to_be_hidden()


@pytest.fixture
def assisted_editor(require_weights, editor):
    require_weights(pretrained.SAM)
    editor.press_keys("a")
    return editor


def wait_for_suggestion(editor):
    expect(editor.page.locator("#size")).to_contain_text("Area", timeout=240_000)
    expect(editor.page.locator("#assist-status")).to_have_text("", timeout=240_000)


def test_assisted_clicks_show_only_the_latest_suggestion(assisted_editor, canvas):
    editor = assisted_editor
    move_and_click(editor, [(270, 260)])
    wait_for_suggestion(editor)
    move_and_click(editor, [(300, 240)])
    canvas.assert_shows(SQUARE, DISC, Point(270, 260), Point(300, 240))
    editor.press_keys("Backspace")
    canvas.assert_shows(SQUARE, DISC, Point(270, 260))
    editor.press_keys("Escape")
    canvas.assert_shows(SQUARE)


def test_assisted_box_leaves_the_object_visible_and_is_replaced_by_the_region(assisted_editor, canvas):
    editor = assisted_editor
    editor.start_drag((180, 170), (390, 380), (360, 350))
    canvas.assert_shows(SQUARE, box(180, 170, 360, 350))
    intercepted_routes = []
    editor.page.route("**/suggest/", lambda route: intercepted_routes.append(route), times=1)
    editor.page.mouse.up()
    expect(editor.page.locator("#assist-status")).not_to_be_empty()
    canvas.assert_shows(SQUARE, box(180, 170, 360, 350))
    intercepted_routes[0].continue_()
    wait_for_suggestion(editor)
    editor.press_keys("Enter")
    editor.wait_until_saved(14, 20)
    canvas.assert_shows(SQUARE, DISC)
    saved_geometry = editor.fetch_saved_geometries()[-1]
    assert (saved_geometry & DISC).area / (saved_geometry | DISC).area > 0.97
