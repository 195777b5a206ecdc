"""Drawing region boundaries on an image."""

from collections.abc import Iterable

import cv2
import numpy as np
import shapely

from foodqc.regions.shapes import list_polygons

_FRACTIONAL_BITS = 4
_HALO_COLOUR = (20, 20, 20)


def draw_boundaries(rgb: np.ndarray, scale: float, shapes: Iterable[tuple[shapely.Geometry, str]]) -> np.ndarray:
    """Return a copy of `rgb` with the boundary of each shape drawn in its `#rrggbb` colour, over a dark halo.

    `scale` converts the shapes' coordinates to pixels of `rgb`.
    """
    boundaries = [(_to_fixed_point_rings(shape, scale), colour) for shape, colour in shapes]
    overlay = rgb.copy()
    line_width_px = max(1, round(max(rgb.shape) / 600))
    all_rings = [ring for rings, _ in boundaries for ring in rings]
    cv2.polylines(overlay, all_rings, True, _HALO_COLOUR, line_width_px + 1, cv2.LINE_AA, _FRACTIONAL_BITS)
    for rings, hex_colour in boundaries:
        colour = tuple(bytes.fromhex(hex_colour[1:]))
        cv2.polylines(overlay, rings, True, colour, line_width_px, cv2.LINE_AA, _FRACTIONAL_BITS)
    return overlay


def _to_fixed_point_rings(shape: shapely.Geometry, scale: float) -> list[np.ndarray]:
    """Return the rings of `shape` in OpenCV's fixed-point coordinates, whose origin is the first pixel's centre."""
    return [
        np.round(2**_FRACTIONAL_BITS * (scale * shapely.get_coordinates(ring) - 0.5)).astype(np.int32)
        for ring in shapely.get_rings(list_polygons(shape))
    ]
