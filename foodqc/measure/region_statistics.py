"""Counts, sizes and shapes of an image's labelled regions, whether annotated or predicted."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from foodqc.measure.shape_descriptors import compute_ellipse_axes, compute_perimeters, compute_roundness
from foodqc.regions.shapes import LabelledGeometry
from foodqc.schema import Schema

_BINS_PER_DOUBLING = 4


class Quantity(NamedTuple):
    """How a numeric field of `LabelStatistics` is displayed and converted."""

    title: str
    length_power: int
    """The power of length in its unit: 2 for an area, 1 for a length, and otherwise 0."""


QUANTITIES = {
    "count": Quantity("count", 0),
    "area": Quantity("total area", 2),
    "mean_area": Quantity("mean area", 2),
    "median_area": Quantity("median area", 2),
    "perimeter": Quantity("total perimeter", 1),
    "minor_axis": Quantity("mean minor axis", 1),
    "roundness": Quantity("mean roundness", 0),
    "share_pct": Quantity("share", 0),
}
ADDITIVE_QUANTITIES = ("count", "area", "perimeter", "share_pct")
"""These are zero in an image without the label. The other quantities are undefined there."""


class LabelStatistics(Schema):
    """The statistics of one label in one image. Lengths and areas are in pixels."""

    count: int
    area: float
    mean_area: float
    median_area: float
    perimeter: float
    minor_axis: float
    roundness: float
    share_pct: float
    """The percentage that the label covers of `parent`, holes included, or of the image if there is no parent."""
    parent: str | None
    """The smallest label that encloses more than half of this label's area."""
    sizes: tuple[list[int], list[int]]
    """A sparse histogram of the areas: the bin indices, ⌊4 log₂ area⌋, and their counts."""


def compute_region_statistics(
    regions: Sequence[LabelledGeometry], width: int, height: int
) -> dict[str, LabelStatistics]:
    """Return the statistics of each label among the `regions` of an image of `width` × `height` px."""
    shapes_by_label = defaultdict(list)
    for region in regions:
        shapes_by_label[region.label].append(region.shape)
    filled_shapes = {
        label: shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(shapes)))
        for label, shapes in shapes_by_label.items()
    }
    filled_areas = {label: float(shapely.area(shapes).sum()) for label, shapes in filled_shapes.items()}
    labels_by_size = sorted(filled_areas, key=filled_areas.__getitem__)

    def find_parent(label: str, areas: np.ndarray) -> tuple[str | None, float]:
        """Return the parent of `label`, and the fraction of it that `label` covers."""
        interior_points = shapely.STRtree(shapely.point_on_surface(shapes_by_label[label]))
        for candidate in labels_by_size:
            if filled_areas[candidate] > filled_areas[label]:
                _, enclosed_indices = interior_points.query(filled_shapes[candidate], "contains")
                enclosed_area = areas[np.unique(enclosed_indices)].sum()
                if enclosed_area > areas.sum() / 2:
                    return candidate, enclosed_area / filled_areas[candidate]
        return None, areas.sum() / (width * height)

    statistics = {}
    for label, shapes in shapes_by_label.items():
        areas = shapely.area(shapes)
        perimeters = compute_perimeters(shapes)
        parent, area_fraction = find_parent(label, areas)
        bins, counts = np.unique(np.floor(np.log2(areas) * _BINS_PER_DOUBLING).astype(int), return_counts=True)
        statistics[label] = LabelStatistics(
            count=len(shapes),
            area=float(areas.sum()),
            mean_area=float(areas.mean()),
            median_area=float(np.median(areas)),
            perimeter=float(perimeters.sum()),
            minor_axis=float(compute_ellipse_axes(shapes).minor.mean()),
            roundness=float(compute_roundness(areas, perimeters).mean()),
            share_pct=float(100 * area_fraction),
            parent=parent,
            sizes=(bins.tolist(), counts.tolist()),
        )
    return statistics


def count_size_classes(sizes: Sequence[Sequence[int]], px_per_unit: float) -> dict[int, int]:
    """Regroup `LabelStatistics.sizes` into classes that double in area.

    Class n starts at 2ⁿ square units, to within 10%. `px_per_unit` is the number of pixels in one unit of length.
    """
    counts_by_class: dict[int, int] = defaultdict(int)
    for bin_index, count in zip(*sizes, strict=True):
        size_class = int(np.floor((bin_index + 0.5) / _BINS_PER_DOUBLING - 2 * np.log2(px_per_unit)))
        counts_by_class[size_class] += count
    return counts_by_class


def get_cv_band(cv_pct: float) -> str:
    """Return the pork floss paper's band for a coefficient of variation."""
    return ("under 10%", "10 to 20%", "20 to 30%", "over 30%")[int(np.digitize(cv_pct, [10, 20, 30]))]
