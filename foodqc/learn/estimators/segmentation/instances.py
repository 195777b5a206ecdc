"""Conversion between individual regions and the per-pixel maps that a network predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import cv2
import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable
from foodqc.regions.raster import polygonize_instances, polygonize_mask, rasterize_window
from foodqc.regions.shapes import list_polygons

_MIN_MARKER_DEPTH = 128
_MAX_FILLED_HOLE_FRACTION = 0.1


def compute_thickness_px(shapes: Sequence[shapely.Geometry]) -> float:
    """Return 2 × total area / total perimeter: the width of a streak or the radius of a disc. Large shapes dominate."""
    return float(2 * shapely.area(shapes).sum() / max(shapely.length(shapes).sum(), 1e-9))


@register_serializable("habit")
@dataclass
class LabelShapePrior:
    """Properties of one label's regions in the training images, which determine how its masks are post-processed."""

    stored_fields: ClassVar[StoredFields] = (
        StoredField("has_touching_instances", format_1_key="packed"),
        StoredField("fills_holes", format_1_key="solid"),
        StoredField("min_area_px", format_1_key="least_px"),
    )

    has_touching_instances: bool
    """The regions touch or nearly touch, as cells and bubbles do, so neighbours must be separated."""
    fills_holes: bool
    """Fewer than 1% of the regions have a hole, so small predicted holes are filled."""
    min_area_px: float
    """Half the label's 5th-percentile area. Smaller components are removed as noise."""

    @classmethod
    def fit(cls, shapes_by_image: Sequence[Sequence[shapely.Geometry]]) -> Self:
        """Estimate the prior from the label's shapes in each training image."""
        shapes = [shape for image_shapes in shapes_by_image for shape in image_shapes]
        has_hole = [any(polygon.interiors for polygon in list_polygons(shape)) for shape in shapes]
        subset = shapes_by_image[:: 1 + len(shapes_by_image) // 30]
        return cls(
            has_touching_instances=_detect_touching_instances(subset, compute_thickness_px(shapes)),
            fills_holes=bool(np.mean(has_hole) < 0.01),
            min_area_px=float(np.quantile(shapely.area(shapes), 0.05) / 2),
        )

    def extract_instances(
        self, mask: np.ndarray, depth_map: np.ndarray | None, magnification: float = 1
    ) -> list[MultiPolygon]:
        """Return the regions in the label's bool `mask`, separating those that touch if `depth_map` is given.

        `magnification` is the image's scale relative to that of the training images.
        """
        min_area_px = self.min_area_px * magnification**2
        _, component_map, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=8)
        shapes = []
        for component_id in np.flatnonzero(statistics[1:, cv2.CC_STAT_AREA] >= min_area_px) + 1:
            left, top, width, height = statistics[component_id, :4]
            window = np.s_[top : top + height, left : left + width]
            component_mask = component_map[window] == component_id
            if depth_map is None:
                shapes.append(polygonize_mask(component_mask, left, top))
            else:
                instance_map = _separate_instances(component_mask, depth_map[window], min_area_px)
                shapes += [instance.shape for instance in polygonize_instances(instance_map, left, top)]
        if self.fills_holes:
            shapes = [_fill_small_holes(shape) for shape in shapes]
        return [shape for shape in shapes if shape.area >= min_area_px]


def render_depth_map(shapes: Sequence[shapely.Geometry], width: int, height: int) -> np.ndarray:
    """Return a uint8 map that rises from 0 at each shape's boundary to 255 in its interior, whatever its size."""
    depth_map = np.zeros((height, width), np.uint8)
    for shape in shapes:
        (rows, columns), mask = rasterize_window(shape, width, height)
        if not mask.any():
            continue
        # A side on the image border is not padded, because the object may continue beyond it.
        row_padding = int(rows.start > 0), int(rows.stop < height)
        column_padding = int(columns.start > 0), int(columns.stop < width)
        padded_mask = np.pad(mask, [row_padding, column_padding])
        distances = cv2.distanceTransform(padded_mask.view(np.uint8), cv2.DIST_L2, 3)[padded_mask]
        depth_map[rows, columns][mask] = np.minimum(distances / distances.max() / 0.7, 1) * 255
    return depth_map


def _detect_touching_instances(shapes_by_image: Sequence[Sequence[shapely.Geometry]], thickness_px: float) -> bool:
    """Return whether over 5% of the shapes touch a neighbour, or over half lie close to one."""
    distances: list[float] = []
    for shapes in shapes_by_image:
        if len(shapes) > 1:
            tree = shapely.STRtree(shapes)
            _, nearest_distances = tree.query_nearest(shapes, exclusive=True, all_matches=False, return_distance=True)
            distances.extend(nearest_distances)
    shape_count = sum(map(len, shapes_by_image))
    touching_count = sum(distance < 0.5 for distance in distances)
    close_count = sum(distance < 0.4 * thickness_px for distance in distances)
    return bool(touching_count > 0.05 * shape_count or close_count > 0.5 * shape_count)


def _fill_small_holes(shape: MultiPolygon) -> MultiPolygon:
    polygons = []
    for polygon in list_polygons(shape):
        holes = [hole for hole in polygon.interiors if Polygon(hole).area > _MAX_FILLED_HOLE_FRACTION * polygon.area]
        polygons.append(Polygon(polygon.exterior, holes))
    filled = MultiPolygon(polygons)
    return filled if filled.is_valid else shape


def _separate_instances(mask: np.ndarray, depth_map: np.ndarray, min_area_px: float) -> np.ndarray:
    """Return an instance map of the component in `mask`, by a watershed whose markers are its deep areas."""
    from skimage.segmentation import watershed

    marker_mask = (depth_map >= _MIN_MARKER_DEPTH) & mask
    _, markers, statistics, _ = cv2.connectedComponentsWithStats(marker_mask.view(np.uint8), connectivity=4)
    is_large_marker = statistics[:, cv2.CC_STAT_AREA] >= min_area_px / 4
    if is_large_marker[1:].sum() < 2:
        return mask.view(np.uint8)
    return watershed(255 - depth_map, markers * is_large_marker[markers], mask=mask)
