"""Construction, validation and set operations for region geometries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import Geometry, MultiPolygon, Polygon, affinity

from foodqc import limits
from foodqc.errors import FoodQCError

_GRID_DECIMALS = 3
_GRID_SIZE_PX = 0.001
_MAX_COORDINATE = 1e7
_ELLIPSE_VERTEX_COUNT = 96

Coordinates = list[list[list[list[float]]]]
"""As in a GeoJSON MultiPolygon: polygons, each a shell followed by its holes, each a ring of x, y pairs."""


@dataclass(frozen=True)
class LabelledGeometry:
    """A region: a polygonal shape with its label."""

    label: str
    shape: Geometry


def list_shapes_with_label(regions: Iterable[LabelledGeometry], label: str) -> list[Geometry]:
    """Return the shapes of the `regions` that have `label`."""
    return [region.shape for region in regions if region.label == label]


def list_polygons(shape: Geometry) -> list[Polygon]:
    """Return the non-empty polygons in a geometry of any type. Lines and points are dropped."""
    if isinstance(shape, Polygon):
        return [] if shape.is_empty else [shape]
    return [polygon for member in getattr(shape, "geoms", []) for polygon in list_polygons(member)]


def repair_geometry(shape: Geometry) -> MultiPolygon:
    """Return `shape` as a valid MultiPolygon. Self-intersections are resolved by the even-odd rule."""
    return MultiPolygon(list_polygons(shape if shape.is_valid else shapely.make_valid(shape)))


def parse_vertices(points: ArrayLike) -> np.ndarray:
    """Return `points`, flat or in x, y pairs, as a vertices × 2 array, after checking their count and range."""
    vertices = np.asarray(points, float).reshape(-1, 2)
    if len(vertices) > limits.REGION_VERTICES:
        raise FoodQCError(f"An outline has {len(vertices):,} vertices; the limit is {limits.REGION_VERTICES:,}.")
    is_in_range = np.abs(vertices) < _MAX_COORDINATE
    if not is_in_range.all():
        raise FoodQCError(
            f"The coordinates of an outline must be finite and below {_MAX_COORDINATE:,.0f} in magnitude; "
            f"got {vertices[~is_in_range][0]:g}."
        )
    return vertices


def create_polygon(points: ArrayLike) -> MultiPolygon:
    """Return the valid geometry that `points` enclose. It is empty for fewer than three vertices."""
    vertices = parse_vertices(points)
    return repair_geometry(Polygon(vertices)) if len(vertices) >= 3 else MultiPolygon()


def create_ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> MultiPolygon:
    """Return a 96-gon with the same area as the ellipse centred on `x`, `y` and rotated by `degrees`."""
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTEX_COUNT, endpoint=False)
    area_correction = np.sqrt(angles[1] / np.sin(angles[1]))
    x_coordinates = x + area_correction * radius_x * np.cos(angles)
    y_coordinates = y + area_correction * radius_y * np.sin(angles)
    return affinity.rotate(create_polygon(np.stack([x_coordinates, y_coordinates], axis=1)), degrees, (x, y))


def create_rectangle(left: float, top: float, right: float, bottom: float) -> MultiPolygon:
    """Return an axis-aligned rectangle."""
    return create_polygon([left, top, right, top, right, bottom, left, bottom])


def from_coordinates(coordinates: Iterable[Iterable[ArrayLike]]) -> MultiPolygon:
    """Parse untrusted `Coordinates` without repairing them. Rings with fewer than three vertices are dropped."""
    try:
        parts = [[parse_vertices(ring) for ring in part] for part in coordinates]
    except (TypeError, ValueError):
        raise FoodQCError("An outline must be a list of parts, each a list of rings of x, y pairs.") from None
    polygons = []
    for rings in parts:
        if rings and len(rings[0]) >= 3:
            polygons.append(Polygon(rings[0], [hole for hole in rings[1:] if len(hole) >= 3]))
    return MultiPolygon(polygons)


def from_json_coordinates(json_texts: Sequence[str]) -> list[MultiPolygon]:
    """Parse many geometries in one call. Each text is trusted `Coordinates` that FoodQC serialized as JSON."""
    return shapely.from_geojson([f'{{"type":"MultiPolygon","coordinates":{text}}}' for text in json_texts]).tolist()


def to_coordinates(shape: Geometry) -> Coordinates:
    """Return the coordinates of `shape`, rounded to 0.001 px."""
    return [
        [shapely.get_coordinates(ring).round(_GRID_DECIMALS).tolist() for ring in shapely.get_rings(polygon)]
        for polygon in list_polygons(shape)
    ]


def normalize_geometry(shape: Geometry, width: int, height: int) -> MultiPolygon:
    """Return `shape` in its stored form: valid, clipped to the image, and snapped to a grid of 0.001 px."""
    shape = shapely.transform(shape, lambda points: points.round(_GRID_DECIMALS))
    image_box = shapely.box(0, 0, width, height)
    if not shape.is_valid or not image_box.covers(shape.envelope):
        shape = shapely.intersection(repair_geometry(shape), image_box, grid_size=_GRID_SIZE_PX)
    return MultiPolygon(list_polygons(shape))


def subtract_geometry(shape: Geometry, hole: Geometry) -> MultiPolygon:
    """Return the part of `shape` outside `hole`."""
    return repair_geometry(repair_geometry(shape).difference(repair_geometry(hole)))


def merge_geometries(shapes: Sequence[Geometry]) -> MultiPolygon:
    """Return the union of `shapes`."""
    return repair_geometry(shapely.union_all([repair_geometry(shape) for shape in shapes]))


def split_geometry(shape: Geometry, line: ArrayLike) -> list[Polygon]:
    """Split `shape` along the polyline `line`, largest piece first. One piece means that `line` did not cross it."""
    repaired = repair_geometry(shape)
    vertices = parse_vertices(line)
    if len(vertices) < 2:
        return list_polygons(repaired)
    faces = shapely.polygonize([shapely.union_all([repaired.boundary, shapely.LineString(vertices)])])
    pieces = [face for face in list_polygons(faces) if repaired.contains(face.representative_point())]
    return sorted(pieces, key=lambda piece: -piece.area)


def compute_iou(first: Geometry, second: Geometry) -> float | None:
    """Return the intersection over union, or None when both geometries are empty."""
    intersection_area = first.intersection(second).area
    union_area = first.area + second.area - intersection_area
    return intersection_area / union_area if union_area else None
