"""Agreement between several annotations of one image."""

from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

from foodqc.regions.shapes import LabelledGeometry, compute_iou, list_shapes_with_label, merge_geometries


def compute_iou_by_label(first: Sequence[LabelledGeometry], second: Sequence[LabelledGeometry]) -> dict[str, float]:
    """Return, for each label that either annotation uses, the IoU between the unions of its regions."""
    iou_by_label = {}
    for label in dict.fromkeys(region.label for region in [*first, *second]):
        first_union = merge_geometries(list_shapes_with_label(first, label))
        second_union = merge_geometries(list_shapes_with_label(second, label))
        iou_by_label[label] = compute_iou(first_union, second_union) or 0.0
    return iou_by_label


def find_most_typical_index(annotations: Sequence[Sequence[LabelledGeometry]]) -> int:
    """Return the index of the annotation with the highest mean IoU against the others. The first one wins a tie."""
    totals = [0.0] * len(annotations)
    for first, second in combinations(range(len(annotations)), 2):
        mean_iou = fmean(compute_iou_by_label(annotations[first], annotations[second]).values() or [1.0])
        totals[first] += mean_iou
        totals[second] += mean_iou
    return totals.index(max(totals))
