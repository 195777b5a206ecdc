"""A page object for the annotation editor, on a square image of `IMAGE_SIZE_PX` pixels in the study `s`."""

import numpy as np
from playwright.sync_api import expect

from foodqc.regions.shapes import from_coordinates
from tests.polling import wait_until

IMAGE_SIZE_PX = 400
FIT_PADDING_PX = 8
POINTER_STEP_COUNT = 8


def convert_to_page(viewer_box, image_size, point):
    """Return the page coordinates of `point` in an image of `image_size` (width, height) that fits `viewer_box`."""
    viewer_origin = np.array([viewer_box["x"], viewer_box["y"]])
    viewer_size = np.array([viewer_box["width"], viewer_box["height"]])
    scale = ((viewer_size - 2 * FIT_PADDING_PX) / image_size).min()
    offset_from_centre = (np.array(point) - np.array(image_size) / 2) * scale
    return (viewer_origin + viewer_size / 2 + offset_from_centre).tolist()


class EditorPage:
    """Opens an annotation on `page`. Points are (x, y) in image pixels."""

    def __init__(self, page, annotation_id):
        self.page = page
        self.annotation_id = annotation_id
        self.pointer_position = (IMAGE_SIZE_PX / 2, IMAGE_SIZE_PX / 2)
        page.goto(f"/studies/s/annotations/{annotation_id}/")
        page.wait_for_selector(f"[data-shown='{annotation_id}']")

    def convert_to_page(self, point):
        return convert_to_page(self.page.locator("#viewer").bounding_box(), (IMAGE_SIZE_PX, IMAGE_SIZE_PX), point)

    def click_points(self, *points):
        for point in points:
            self.page.mouse.click(*self.convert_to_page(point))

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def drag_pointer(self, start, *points):
        self.page.mouse.move(*self.convert_to_page(start))
        self.page.mouse.down()
        for point in points:
            self.page.mouse.move(*self.convert_to_page(point), steps=5)
        self.page.mouse.up()

    def move_pointer(self, *points):
        """Move the pointer to each point in small steps, and let the page render a frame after each step."""
        for point in points:
            start = self.convert_to_page(self.pointer_position)
            for position in np.linspace(start, self.convert_to_page(point), POINTER_STEP_COUNT + 1)[1:]:
                self.page.mouse.move(*position)
                self.page.evaluate("() => new Promise(requestAnimationFrame)")
            self.pointer_position = point

    def start_drag(self, start, *points):
        """Press the button at `start`, and move through `points` without releasing it."""
        self.move_pointer(start)
        self.page.mouse.down()
        self.move_pointer(*points)

    def draw_square(self, left, top=100, size_px=100, tool_key="n"):
        right = left + size_px
        bottom = top + size_px
        self.press_keys(tool_key)
        self.click_points((left, top), (right, top), (right, bottom), (left, bottom))
        self.press_keys("Enter")

    def fetch_saved_geometries(self):
        annotation = self.page.request.get(f"/api/studies/s/annotations/{self.annotation_id}/").json()
        return [from_coordinates(region["outline"]) for region in annotation["regions"]]

    def wait_until_saved(self, *expected_areas):
        """Wait until the server has regions with `expected_areas`, ascending and in units of 1,000 px²."""

        def has_expected_areas():
            areas = sorted(round(geometry.area / 1000) for geometry in self.fetch_saved_geometries())
            return areas == list(expected_areas)

        wait_until(has_expected_areas, f"areas {expected_areas}", 20)
        expect(self.page.locator("#save-status")).to_have_text("Saved")
        expect(self.page.locator("#region-count")).to_have_text(str(len(expected_areas)))
