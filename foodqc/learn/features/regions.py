"""Features of an image's regions for classification: of each region alone, and relative to the others."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

import numpy as np
import shapely

from foodqc.imaging.preprocess import to_lab
from foodqc.learn.data import ModelInput, RunContext
from foodqc.measure.shape_descriptors import compute_ellipse_axes, compute_perimeters, compute_roundness
from foodqc.regions.raster import rasterize_window

RegionFeatureExtractor = Callable[[list[ModelInput], RunContext], np.ndarray]
"""Returns a row of features for each region of one image. It is part of the cache key, so it must be hashable."""

# Columns of `_compute_individual_features`. Stored models depend on the order of all columns.
_LOG_AREA = 0
_LOG_INSCRIBED_RADIUS = 3
_ROUNDNESS = 5
_AXIS_RATIO = 6
_SOLIDITY = 7
_RADIAL_ALIGNMENT = 12
_LOG_SIZE_COLUMNS = slice(0, 5)
_NEIGHBOUR_COLUMNS = [_LOG_AREA, _LOG_INSCRIBED_RADIUS, _ROUNDNESS, _AXIS_RATIO, _SOLIDITY, _RADIAL_ALIGNMENT]

_SELF_WEIGHT = 0.1
"""A region's weight in the mean over its neighbours, which defines that mean for an isolated region."""


def extract_region_features(
    inputs: Sequence[ModelInput], extractor: RegionFeatureExtractor, context: RunContext
) -> np.ndarray:
    """Return inputs × features. Each image's regions must be consecutive, and their rows are cached for all folds."""
    rows: list[np.ndarray] = []

    def extract_image(image_inputs: list[ModelInput]) -> np.ndarray:
        context.report_progress(len(rows) / len(inputs), f"Extracting features from {image_inputs[0].file.path}")
        return extractor(image_inputs, context)

    for _, group in groupby(inputs, lambda model_input: model_input.file.sha256):
        image_inputs = list(group)
        cache_key = (extractor, tuple(model_input.key for model_input in image_inputs))
        rows.extend(context.get_or_compute(cache_key, partial(extract_image, image_inputs)))
    return np.array(rows)


def compute_shape_features(inputs: list[ModelInput], context: RunContext) -> np.ndarray:
    """Return the plant tissue paper's features, in pixels: perimeter, minor axis, roundness and area."""
    shapes = [model_input.region for model_input in inputs]
    areas = shapely.area(shapes)
    perimeters = compute_perimeters(shapes)
    minor_axes = compute_ellipse_axes(shapes).minor
    return np.stack([perimeters, minor_axes, compute_roundness(areas, perimeters), areas], axis=1)


def compute_contextual_features(inputs: list[ModelInput], context: RunContext) -> np.ndarray:
    """Return each region's shape, position and colour: absolute, relative to the image, and of its neighbours."""
    from scipy.stats import rankdata

    layout = _TissueLayout([model_input.region for model_input in inputs])
    individual = np.column_stack([*_compute_individual_features(layout), _compute_colour_features(inputs, context)])
    quantiles = (rankdata(individual, axis=0) - 0.5) / len(inputs)
    log_sizes = individual[:, _LOG_SIZE_COLUMNS]
    relative_sizes = log_sizes - np.median(log_sizes, axis=0)
    neighbour_features = _compute_neighbour_features(layout, individual)
    image_features = np.tile(_compute_image_features(layout, individual), (len(inputs), 1))
    return np.hstack([individual, quantiles, relative_sizes, *neighbour_features, image_features]).astype(np.float32)


class _TissueLayout:
    """The regions of one image, and their positions within the tissue, which is their joint convex hull."""

    def __init__(self, shapes: Sequence[shapely.Geometry]) -> None:
        self.shapes = shapes
        self.simplified_shapes = shapely.simplify(shapes, 1)
        self.hulls = shapely.convex_hull(shapes)
        self.areas = shapely.area(shapes)
        self.median_size_px = np.sqrt(np.median(self.areas))
        self.centroids = shapely.get_coordinates(shapely.centroid(shapes))
        self.tissue = shapely.convex_hull(shapely.geometrycollections(self.hulls))
        offsets = self.centroids - shapely.get_coordinates(self.tissue.centroid)[0]
        self.polar_angles = np.arctan2(offsets[:, 1], offsets[:, 0])
        self.polar_radii = np.hypot(*offsets.T)


def _compute_individual_features(layout: _TissueLayout) -> list[np.ndarray]:
    """Return the columns that describe each region's size, shape and position."""
    areas = layout.areas
    hulls = layout.hulls
    tissue = layout.tissue
    perimeters = compute_perimeters(layout.shapes)
    major_axes, minor_axes, axis_angles = compute_ellipse_axes(layout.shapes)
    inscribed_radii = shapely.length(shapely.maximum_inscribed_circle(layout.simplified_shapes, 0.5))
    inner_radii = shapely.distance(hulls, tissue.centroid)
    outer_radii = shapely.hausdorff_distance(hulls, tissue.centroid)
    depths = shapely.distance(hulls, tissue.exterior)
    centroid_depths = shapely.distance(shapely.points(layout.centroids), tissue.exterior)
    return [
        *np.log(np.array([areas, major_axes, minor_axes, inscribed_radii, outer_radii - inner_radii]) + 1),
        compute_roundness(areas, perimeters),
        minor_axes / major_axes,
        areas / shapely.area(hulls),
        shapely.length(hulls) / perimeters,
        areas / shapely.area(shapely.oriented_envelope(hulls)),
        areas / (major_axes * minor_axes + 1e-9),
        inscribed_radii / np.sqrt(areas),
        np.cos(2 * (axis_angles - layout.polar_angles)) * (1 - minor_axes / major_axes),
        *np.array([layout.polar_radii, inner_radii, depths, np.sqrt(areas)]) / np.sqrt(tissue.area),
        *np.log1p(np.array([inner_radii - inner_radii.min(), depths]) / layout.median_size_px),
        layout.polar_radii / (layout.polar_radii + centroid_depths + 1e-9),
    ]


def _compute_colour_features(inputs: list[ModelInput], context: RunContext) -> np.ndarray:
    """Return regions × 4: the mean L*, a* and b*, and the standard deviation of L*."""
    from foodqc.imaging.read import read_image

    rgb = read_image(inputs[0].file, white_level=context.white_level).rgb
    features = np.zeros((len(inputs), 4))
    for index, model_input in enumerate(inputs):
        window, mask = rasterize_window(model_input.region, rgb.shape[1], rgb.shape[0])
        if mask.any():
            stride = 1 + mask.size // 5000
            lab = to_lab(rgb[window][mask][None, ::stride])[0]
            features[index] = *lab.mean(axis=0), lab[:, 0].std()
    return features


def _compute_neighbour_features(layout: _TissueLayout, individual: np.ndarray) -> list[np.ndarray]:
    """Return the neighbour count, and weighted means over all, outward, inward and tangential neighbours."""
    region_count = len(individual)
    max_gap_px = max(4, 0.15 * layout.median_size_px)
    pairs = shapely.STRtree(layout.simplified_shapes).query(layout.simplified_shapes, "dwithin", distance=max_gap_px)
    indices, neighbour_indices = pairs[:, pairs[0] != pairs[1]]
    dx, dy = (layout.centroids[neighbour_indices] - layout.centroids[indices]).T
    radial_cosines = np.cos(np.arctan2(dy, dx) - layout.polar_angles[indices])
    direction_weights = (
        np.ones(len(indices)),
        radial_cosines.clip(0) ** 2,
        radial_cosines.clip(max=0) ** 2,
        1 - radial_cosines**2,
    )

    values = individual[:, _NEIGHBOUR_COLUMNS]
    features = [np.bincount(indices, minlength=region_count)[:, None]]
    for weights in direction_weights:
        total_weights = np.full((region_count, 1), _SELF_WEIGHT)
        np.add.at(total_weights, indices, weights[:, None])
        weighted_sums = _SELF_WEIGHT * values
        np.add.at(weighted_sums, indices, weights[:, None] * values[neighbour_indices])
        means = weighted_sums / total_weights
        relative_log_areas = values[:, :1] - means[:, :1]
        features += [total_weights, means, relative_log_areas]
    return features


def _compute_image_features(layout: _TissueLayout, individual: np.ndarray) -> list[float]:
    """Return the features that all regions of the image share."""
    return [
        np.log(len(individual)),
        *np.quantile(individual[:, _LOG_AREA], [0.1, 0.5, 0.9]),
        np.log(np.average(layout.areas, weights=layout.areas)),
        *individual[:, [_ROUNDNESS, _SOLIDITY, _RADIAL_ALIGNMENT]].mean(axis=0),
    ]
