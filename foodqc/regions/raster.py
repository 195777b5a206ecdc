"""Conversion between geometries and masks. A pixel belongs to a geometry when its centre is inside."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from shapely import Geometry, MultiPolygon, Polygon

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.imaging.patches import Window
from foodqc.regions.shapes import LabelledGeometry, list_polygons


class Instance(NamedTuple):
    """One object of an instance map."""

    window: Window
    """Its bounding box in the map."""
    mask: np.ndarray
    """Its bool mask within `window`."""
    shape: MultiPolygon


def rasterize_window(shape: Geometry, width: int, height: int) -> tuple[Window, np.ndarray]:
    """Return the bounding box of `shape`, clipped to the image, and its bool mask within that box."""
    if shape.is_empty:
        return np.s_[0:0, 0:0], np.zeros((0, 0), bool)
    left, top, right, bottom = np.clip(np.ceil(np.array(shape.bounds) - 0.5), 0, [width, height] * 2).astype(int)
    points, ring_indices = shapely.get_coordinates(shapely.get_rings(list_polygons(shape)), return_index=True)
    is_edge = ring_indices[:-1] == ring_indices[1:]
    starts = points[:-1][is_edge]
    ends = points[1:][is_edge]
    y_ranges = np.sort([starts[:, 1], ends[:, 1]], axis=0)
    first_rows, stop_rows = np.clip(np.ceil(y_ranges - 0.5), top, bottom).astype(int)

    # Even-odd scanline fill: where an edge crosses a row of pixel centres, every pixel to its right is toggled.
    crossing_counts = stop_rows - first_rows
    edge_indices = np.repeat(np.arange(len(starts)), crossing_counts)
    first_crossings = np.repeat(np.cumsum(crossing_counts) - crossing_counts, crossing_counts)
    rows = first_rows[edge_indices] + np.arange(len(edge_indices)) - first_crossings
    directions = (ends - starts)[edge_indices]
    x = starts[edge_indices, 0] + (rows + 0.5 - starts[edge_indices, 1]) * directions[:, 0] / directions[:, 1]
    columns = np.clip(np.ceil(x - 0.5).astype(int), left, right)
    toggles = np.zeros((bottom - top, right - left + 1), np.uint8)
    np.bitwise_xor.at(toggles, (rows - top, columns - left), 1)
    return np.s_[top:bottom, left:right], np.bitwise_xor.accumulate(toggles, axis=1)[:, :-1] > 0


def to_mask(shape: Geometry, width: int, height: int) -> np.ndarray:
    """Return the `height` × `width` bool mask of `shape`."""
    mask = np.zeros((height, width), bool)
    window, window_mask = rasterize_window(shape, width, height)
    mask[window] = window_mask
    return mask


def rasterize_labels(
    regions: Sequence[LabelledGeometry], class_ids: Mapping[str, int], width: int, height: int
) -> np.ndarray:
    """Return a map of each pixel's id in `class_ids`, or 0. Where regions overlap, the smaller takes precedence."""
    class_map = np.zeros((height, width), np.uint8 if max(class_ids.values(), default=0) < 256 else np.uint16)
    for region in sorted(regions, key=lambda region: -region.shape.area):
        window, mask = rasterize_window(region.shape, width, height)
        class_map[window][mask] = class_ids[region.label]
    return class_map


def rasterize_instances(shapes: Iterable[Geometry], width: int, height: int) -> np.ndarray:
    """Return a map that numbers `shapes` from 1, with 0 for the background. The smaller shape takes precedence."""
    regions = [LabelledGeometry(str(number), shape) for number, shape in enumerate(shapes, start=1)]
    return rasterize_labels(regions, {region.label: int(region.label) for region in regions}, width, height)


def rasterize_separated_labels(
    regions: Sequence[LabelledGeometry], class_ids: Mapping[str, int], width: int, height: int
) -> np.ndarray:
    """Like `rasterize_labels`, with a line of 0 between touching regions of one label, so that they stay distinct."""
    class_map = rasterize_labels(regions, class_ids, width, height)
    for region in regions:
        (rows, columns), mask = rasterize_window(region.shape, width, height)
        top = max(0, rows.start - 1)
        left = max(0, columns.start - 1)
        neighbourhood = class_map[top : rows.stop + 1, left : columns.stop + 1]
        region_mask = np.zeros(neighbourhood.shape, np.uint8)
        region_mask[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left] = mask
        label_mask = neighbourhood == class_ids[region.label]
        neighbour_mask = label_mask & (region_mask == 0)
        if neighbour_mask.any():
            contact_mask = cv2.dilate(neighbour_mask.view(np.uint8), np.ones((3, 3), np.uint8)) & region_mask
            neighbourhood[(contact_mask > 0) & label_mask] = 0
    return class_map


def polygonize_mask(mask: np.ndarray, left: int = 0, top: int = 0) -> MultiPolygon:
    """Return the boundary of `mask` along pixel edges, offset by `left` and `top`. Its area is the pixel count."""
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not width:
        return MultiPolygon()
    # At twice the size, the centres of the border pixels round to the corners of the original pixels.
    doubled = mask[y : y + height, x : x + width].astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [(contour[:, 0] + 1) // 2 + (left + x, top + y) for contour in contours]
    parents = hierarchy[0, :, 3]
    holes_by_shell: dict[int, list[np.ndarray]] = {index: [] for index, parent in enumerate(parents) if parent < 0}
    for ring, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            holes_by_shell[parent].append(ring)
    polygons = [Polygon(rings[index], holes) for index, holes in holes_by_shell.items()]
    shape = shapely.remove_repeated_points(MultiPolygon(polygons))
    return shape if shape.is_valid else MultiPolygon(list_polygons(shapely.make_valid(shape, method="structure")))


def polygonize_instances(instance_map: np.ndarray, left: int = 0, top: int = 0) -> Iterator[Instance]:
    """Yield an instance for each positive id in the integer `instance_map`. Shapes are offset by `left` and `top`."""
    from scipy.ndimage import find_objects

    windows = {number: window for number, window in enumerate(find_objects(instance_map), start=1) if window}
    if len(windows) > limits.REGIONS_PER_IMAGE:
        raise FoodQCError(f"The mask has {len(windows):,} regions; the limit is {limits.REGIONS_PER_IMAGE:,}.")
    for number, window in windows.items():
        mask = instance_map[window] == number
        yield Instance(window, mask, polygonize_mask(mask, left + window[1].start, top + window[0].start))


def polygonize_components(mask: np.ndarray) -> list[MultiPolygon]:
    """Return one geometry for each 8-connected component of `mask`."""
    _, instance_map = cv2.connectedComponents(mask.astype(np.uint8), connectivity=8)
    return [instance.shape for instance in polygonize_instances(instance_map)]
