"""Perimeter, axes and roundness of geometries. Each function takes a sequence of them and returns arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely


class EllipseAxes(NamedTuple):
    """For each shape, the ellipse that has the same second moments."""

    major: np.ndarray
    minor: np.ndarray
    """`major` and `minor` are full lengths, in pixels."""
    angle_radians: np.ndarray


def compute_perimeters(shapes: Sequence[shapely.Geometry]) -> np.ndarray:
    """Return each shape's perimeter in pixels.

    A boundary that follows pixel edges is simplified first, because its steps add over a quarter to a circle's length.
    """
    points, shape_indices = shapely.get_coordinates(shapes, return_index=True)
    follows_pixel_edges = np.bincount(shape_indices, (points % 1).any(axis=1), len(shapes)) == 0
    simplified = np.array(shapes, object)
    simplified[follows_pixel_edges] = shapely.simplify(simplified[follows_pixel_edges], 1, preserve_topology=False)
    return np.where(shapely.is_empty(simplified), shapely.length(shapes), shapely.length(simplified))


def compute_ellipse_axes(shapes: Sequence[shapely.Geometry]) -> EllipseAxes:
    """Return the axes of each shape, from the exact central second moments of its polygons."""
    polygons, shape_by_polygon = shapely.get_parts(shapely.orient_polygons(shapes), return_index=True)
    rings, polygon_by_ring = shapely.get_rings(polygons, return_index=True)
    points, ring_by_point = shapely.get_coordinates(rings, return_index=True)
    shape_by_point = shape_by_polygon[polygon_by_ring[ring_by_point]]
    points = points - shapely.get_coordinates(shapely.centroid(shapes))[shape_by_point]

    # Green's theorem gives each moment as a sum over the edges from (x, y) to (u, v).
    is_edge = ring_by_point[:-1] == ring_by_point[1:]
    shape_by_edge = shape_by_point[1:][is_edge]
    x, y = points[:-1][is_edge].T
    u, v = points[1:][is_edge].T
    terms = (x * x + x * u + u * u, y * y + y * v + v * v, x * y + u * v + (x * v + u * y) / 2)
    xx, yy, xy = (
        np.bincount(shape_by_edge, (x * v - u * y) * term, len(shapes)) / 12 / shapely.area(shapes) for term in terms
    )
    mean_eigenvalue = (xx + yy) / 2
    half_difference = np.hypot((xx - yy) / 2, xy)
    return EllipseAxes(
        major=4 * np.sqrt(mean_eigenvalue + half_difference),
        minor=4 * np.sqrt(np.maximum(mean_eigenvalue - half_difference, 0)),
        angle_radians=np.arctan2(2 * xy, xx - yy) / 2,
    )


def compute_roundness(areas: np.ndarray, perimeters: np.ndarray) -> np.ndarray:
    """Return 4π × area / perimeter², which is 1 for a circle."""
    return np.minimum(4 * np.pi * areas / perimeters**2, 1)
