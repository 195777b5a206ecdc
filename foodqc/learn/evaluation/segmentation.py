"""Agreement between predicted and annotated regions: by pixel, by object, and in count and area."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import shapely
from pydantic import Field

from foodqc.learn.evaluation.schemas import Evaluation
from foodqc.regions.raster import rasterize_labels
from foodqc.regions.shapes import LabelledGeometry, list_shapes_with_label
from foodqc.schema import Schema


class MatchCounts(Schema):
    """The pixels and objects of one label in one image."""

    true_px: int
    predicted_px: int = Field(alias="found_px")
    shared_px: int
    true_count: int = Field(alias="true")
    predicted_count: int = Field(alias="found")
    matched_count: int = Field(alias="matched")


ImageCounts = dict[str, MatchCounts]
"""The counts of one image, by label."""


class LabelMetrics(Schema):
    """The metrics of one label. A metric is None where its denominator is zero."""

    iou: float | None
    dice: float | None
    precision: float | None
    recall: float | None
    """`precision` and `recall` count objects, which match when their IoU exceeds 0.5."""
    count_mae: float | None
    area_error_pct: float | None
    pixel_accuracy: float | None
    rmse: float | None


class SegmentationMetrics(LabelMetrics):
    """The mean of each metric over the labels for which it is defined, and the metrics of each label."""

    labels: dict[str, LabelMetrics]


class EvaluationData(StrEnum):
    """The images on which a segmenter was evaluated."""

    TEST = "test"
    HELD_OUT = "held_out"
    TRAINING = "training"


class SegmentationEvaluation(Evaluation):
    """The evaluation of a segmentation model."""

    tested_image_count: int = Field(alias="tested_images")
    tested_on: EvaluationData
    metrics: SegmentationMetrics
    baseline: SegmentationMetrics
    """The metrics of assigning every label to the whole image."""
    curve: list[tuple[int, float]] = Field(default_factory=list)
    """The training loss against the cumulative step count."""


def count_matched_objects(true_shapes: Sequence[shapely.Geometry], predicted_shapes: Sequence[shapely.Geometry]) -> int:
    """Return the number of one-to-one pairs whose IoU exceeds 0.5."""
    if not true_shapes or not predicted_shapes:
        return 0
    true = np.array(true_shapes)
    predicted = np.array(predicted_shapes)
    pairs = shapely.STRtree(predicted).query(true)
    areas = np.stack([shapely.area(true)[pairs[0]], shapely.area(predicted)[pairs[1]]])
    # The IoU cannot exceed the ratio of the areas, so most pairs need no intersection.
    is_candidate = areas.min(axis=0) > areas.max(axis=0) / 2
    true_indices, predicted_indices = pairs[:, is_candidate]
    intersection_areas = shapely.area(shapely.intersection(true[true_indices], predicted[predicted_indices]))
    is_match = 3 * intersection_areas > areas.sum(axis=0)[is_candidate]
    return min(len(set(true_indices[is_match])), len(set(predicted_indices[is_match])))


def count_image_matches(
    true_regions: Sequence[LabelledGeometry],
    predicted_regions: Sequence[LabelledGeometry],
    labels: Sequence[str],
    width: int,
    height: int,
) -> ImageCounts:
    """Return the counts of each of `labels` in an image of `width` × `height` px."""

    def rasterize_label(regions: Sequence[LabelledGeometry], label: str) -> np.ndarray:
        return rasterize_labels([region for region in regions if region.label == label], {label: 1}, width, height)

    counts = {}
    for label in labels:
        true_mask = rasterize_label(true_regions, label)
        predicted_mask = rasterize_label(predicted_regions, label)
        true_shapes = list_shapes_with_label(true_regions, label)
        predicted_shapes = list_shapes_with_label(predicted_regions, label)
        counts[label] = MatchCounts(
            true_px=int(np.count_nonzero(true_mask)),
            predicted_px=int(np.count_nonzero(predicted_mask)),
            shared_px=int(np.count_nonzero(true_mask & predicted_mask)),
            true_count=len(true_shapes),
            predicted_count=len(predicted_shapes),
            matched_count=count_matched_objects(true_shapes, predicted_shapes),
        )
    return counts


def compute_image_iou(counts: ImageCounts) -> float:
    """Return the mean IoU over the labels that were annotated or predicted, or 1 if there are none."""
    ious = [_compute_ratio(row.shared_px, row.true_px + row.predicted_px - row.shared_px) for row in counts.values()]
    mean_iou = _compute_defined_mean(ious)
    return 1.0 if mean_iou is None else mean_iou


def compute_segmentation_metrics(image_counts: Sequence[ImageCounts], total_pixel_count: int) -> SegmentationMetrics:
    """Pool the pixels and objects of all images. The errors in count and area are computed for each image first."""
    metrics_by_label = {
        label: _compute_label_metrics([counts[label] for counts in image_counts], total_pixel_count)
        for label in image_counts[0]
    }
    means = {
        name: _compute_defined_mean([getattr(metrics, name) for metrics in metrics_by_label.values()])
        for name in LabelMetrics.model_fields
    }
    return SegmentationMetrics(**means, labels=metrics_by_label)


def _compute_label_metrics(rows: Sequence[MatchCounts], total_pixel_count: int) -> LabelMetrics:
    true_px = sum(row.true_px for row in rows)
    combined_px = true_px + sum(row.predicted_px for row in rows)
    shared_px = sum(row.shared_px for row in rows)
    matched_count = sum(row.matched_count for row in rows)
    pixel_error_rate = (combined_px - 2 * shared_px) / total_pixel_count
    return LabelMetrics(
        iou=_compute_ratio(shared_px, combined_px - shared_px),
        dice=_compute_ratio(2 * shared_px, combined_px),
        precision=_compute_ratio(matched_count, sum(row.predicted_count for row in rows)),
        recall=_compute_ratio(matched_count, sum(row.true_count for row in rows)),
        count_mae=sum(abs(row.predicted_count - row.true_count) for row in rows) / len(rows),
        area_error_pct=_compute_ratio(100 * sum(abs(row.predicted_px - row.true_px) for row in rows), true_px),
        pixel_accuracy=1 - pixel_error_rate,
        rmse=float(np.sqrt(pixel_error_rate)),
    )


def _compute_ratio(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None


def _compute_defined_mean(values: Sequence[float | None]) -> float | None:
    defined_values = [value for value in values if value is not None]
    return float(np.mean(defined_values)) if defined_values else None
