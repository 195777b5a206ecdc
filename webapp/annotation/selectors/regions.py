"""Loads the regions of annotations as geometries or as JSON text."""

import json
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from foodqc.regions.agreement import compute_iou_by_label
from foodqc.regions.shapes import LabelledGeometry, from_coordinates, from_json_coordinates, to_coordinates
from webapp.annotation.models import Annotation, Region

MAX_EDITABLE_VERTICES = 300
SIMPLIFY_TOLERANCE_PX = 0.75


class Agreement(NamedTuple):
    """The overlap of two authors' regions of one label."""

    label: str
    first_author: str
    second_author: str
    iou: float | None


def serialize_regions(annotation: Annotation, *, simplify: bool) -> str:
    """Return the current regions as a JSON array of objects with `uid`, `label` and `outline`.

    With `simplify`, a geometry of more than `MAX_EDITABLE_VERTICES` vertices is simplified for the editor. The
    simplified geometry is stored only if the user then edits it.
    """
    entries = []
    rows = annotation.get_regions().values_list("uid", "label", "geometry", "vertex_count")
    for uid, label_id, geometry_json, vertex_count in rows:
        if simplify and vertex_count > MAX_EDITABLE_VERTICES:
            shape = from_coordinates(json.loads(geometry_json))
            geometry_json = json.dumps(to_coordinates(shape.simplify(SIMPLIFY_TOLERANCE_PX)))
        entries.append(f'{{"uid":{json.dumps(uid)},"label":{label_id},"outline":{geometry_json}}}')
    return f"[{','.join(entries)}]"


def load_regions(annotation: Annotation, revision: int | None = None) -> list[LabelledGeometry]:
    """Return the regions as of `revision` (default: the current one), labelled by name."""
    rows = list(annotation.get_regions(revision).values_list("label__name", "geometry"))
    shapes = from_json_coordinates([geometry_json for _, geometry_json in rows])
    return [LabelledGeometry(label_name, shape) for (label_name, _), shape in zip(rows, shapes, strict=True)]


def load_regions_by_annotation(
    annotation_ids: Sequence[int], label_names: Mapping[int, str]
) -> dict[int, list[LabelledGeometry]]:
    """Return the current regions by annotation id, in one query. `label_names` maps label ids to names."""
    regions: dict[int, list[LabelledGeometry]] = {annotation_id: [] for annotation_id in annotation_ids}
    current_regions = Region.objects.filter(annotation__in=annotation_ids, removed_in_revision=None)
    rows = list(current_regions.values_list("annotation", "label", "geometry"))
    shapes = from_json_coordinates([geometry_json for _, _, geometry_json in rows])
    for (annotation_id, label_id, _), shape in zip(rows, shapes, strict=True):
        regions[annotation_id].append(LabelledGeometry(label_names[label_id], shape))
    return regions


def compute_pairwise_agreement(annotations: Sequence[Annotation]) -> list[Agreement]:
    """Return the IoU of each label for each pair of `annotations`, sorted by label and authors."""
    if len(annotations) < 2:
        return []
    regions = {annotation: load_regions(annotation) for annotation in annotations}
    return sorted(
        Agreement(label, first.author.name, second.author.name, iou)
        for first, second in combinations(annotations, 2)
        for label, iou in compute_iou_by_label(regions[first], regions[second]).items()
    )
