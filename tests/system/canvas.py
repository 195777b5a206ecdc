"""Compares screenshots of the editor's viewer with the geometry that should be on it."""

import io
import time

import numpy as np
import shapely
from PIL import Image

STROKE_CONTRAST = 85
"""A pixel that differs from the image by more than this is a stroke or a handle. Two translucent fills differ less."""
STROKE_MARGIN_PX = 11
"""No stroke, handle or marker extends farther than this from its geometry, in screen pixels."""
TIMEOUT_SECONDS = 15


class Canvas:
    """Create it while the viewer shows only the image. Geometries are shapely objects in image pixels."""

    def __init__(self, editor):
        self.editor = editor
        self.viewer_box = editor.page.locator("#viewer").bounding_box()
        self.background = self.take_screenshot()

    def take_screenshot(self):
        png_bytes = self.editor.page.screenshot(clip=self.viewer_box, scale="css")
        return np.asarray(Image.open(io.BytesIO(png_bytes)).convert("RGB"), int)

    def convert_to_screen(self, geometry):
        origin = np.array(self.editor.convert_to_page((0, 0)))
        scale = self.editor.convert_to_page((1, 0))[0] - origin[0]
        offset = origin - (self.viewer_box["x"], self.viewer_box["y"])
        return shapely.transform(geometry, lambda points: points * scale + offset)

    def count_rendering_errors(self, geometries):
        """Return the number of errors of each kind that the viewer has, given that it should show `geometries`."""
        shapes = [self.convert_to_screen(geometry) for geometry in geometries]
        strokes = shapely.GeometryCollection([shape.boundary if shape.area else shape for shape in shapes])
        difference = np.abs(self.take_screenshot() - self.background).max(axis=2)

        def count_pixels_outside(mask, geometry):
            rows, columns = np.nonzero(mask)
            return int((~shapely.contains_xy(geometry.buffer(STROKE_MARGIN_PX), columns + 0.5, rows + 0.5)).sum())

        stroke_points = shapely.get_coordinates(shapely.segmentize(strokes, 10)).astype(int)
        error_counts = {
            "stray stroke pixels": count_pixels_outside(difference > STROKE_CONTRAST, strokes),
            "stray fill pixels": count_pixels_outside(difference > 2, shapely.GeometryCollection(shapes)),
            "undrawn points": sum(
                int(difference[y - 3 : y + 4, x - 3 : x + 4].max() <= STROKE_CONTRAST) for x, y in stroke_points
            ),
        }
        return {name: count for name, count in error_counts.items() if count}

    def assert_shows(self, *geometries):
        """Assert that, within the timeout, each geometry is drawn and the rest of the image is unchanged."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        error_counts = self.count_rendering_errors(geometries)
        while error_counts and time.monotonic() < deadline:
            self.editor.page.wait_for_timeout(100)
            error_counts = self.count_rendering_errors(geometries)
        assert not error_counts, error_counts
