"""A panel's responses. What is loaded for analysis omits exclusions and deleted products."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from django.db.models import QuerySet

from foodqc.sensory.scores import Factor, PanelScores
from webapp.panels.models import Descriptor, Panel, PanelAssignment, Response, Serving
from webapp.panels.selectors.servings import Trial, list_trials


@dataclass(frozen=True)
class PanelData:
    """A panel's scores, with the database records behind their names."""

    scores: PanelScores
    descriptors: list[Descriptor]
    """In the order of `scores.attributes`."""
    assignment_ids: dict[str, int]
    """By assessor name."""
    product_ids: dict[str, int]
    """By product name."""


class _ServingRow(NamedTuple):
    id: int
    assignment_id: int
    assessor_name: str
    product_id: int
    product_name: str
    replicate: str


def _list_excluded_ids(panel: Panel, field_name: Literal["assignment", "product", "descriptor"]) -> list[int]:
    return [record_id for record_id in panel.exclusions.values_list(field_name, flat=True) if record_id]


def list_included_descriptors(panel: Panel) -> QuerySet[Descriptor]:
    """Return the descriptors that are not excluded from the analysis."""
    return panel.descriptors.exclude(pk__in=_list_excluded_ids(panel, "descriptor"))


def load_panel_data(panel: Panel) -> PanelData | None:
    """Return the included scores, or None if there are none. Servings and descriptors without a score are omitted."""
    servings = (
        Serving.objects.filter(assignment__panel=panel, product__deletion=None)
        .exclude(assignment__in=_list_excluded_ids(panel, "assignment"))
        .exclude(product__in=_list_excluded_ids(panel, "product"))
    )
    responses = Response.objects.filter(
        serving__in=servings, descriptor__in=list_included_descriptors(panel), value__isnull=False
    )
    response_rows = np.array(responses.values_list("serving", "descriptor", "value"), float).reshape(-1, 3)
    if not len(response_rows):
        return None
    serving_ids, descriptor_ids = response_rows[:, :2].T.astype(int).tolist()
    scored_serving_ids = set(serving_ids)
    scored_descriptor_ids = set(descriptor_ids)

    serving_rows = servings.order_by("assignment_id", "product_id", "pk").values_list(
        "pk", "assignment", "assignment__assessor__name", "product", "product__name", "replicate"
    )
    rows = [row for row in map(_ServingRow._make, serving_rows) if row.id in scored_serving_ids]
    descriptors = [descriptor for descriptor in panel.descriptors.all() if descriptor.pk in scored_descriptor_ids]
    row_indices = {row.id: index for index, row in enumerate(rows)}
    column_indices = {descriptor.pk: index for index, descriptor in enumerate(descriptors)}
    values = np.full((len(rows), len(descriptors)), np.nan)
    values[[row_indices[pk] for pk in serving_ids], [column_indices[pk] for pk in descriptor_ids]] = response_rows[:, 2]

    scores = PanelScores(
        assessors=Factor.from_labels(row.assessor_name for row in rows),
        products=Factor.from_labels(row.product_name for row in rows),
        replicates=Factor.from_labels(row.replicate for row in rows),
        attributes=[descriptor.name for descriptor in descriptors],
        values=values,
    )
    return PanelData(
        scores=scores,
        descriptors=descriptors,
        assignment_ids={row.assessor_name: row.assignment_id for row in rows},
        product_ids={row.product_name: row.product_id for row in rows},
    )


def list_answered_trials(panel: Panel) -> list[Trial]:
    """Return the forced-choice trials that have an answer from an assessor who is not excluded."""
    excluded_ids = _list_excluded_ids(panel, "assignment")
    return [trial for trial in list_trials(panel) if trial.selected_serving and trial.assignment.pk not in excluded_ids]


def get_assessor_scores(assignment: PanelAssignment) -> dict[tuple[int, int], float | None]:
    """Return all of one assessor's scores, excluded or not, by (serving id, descriptor id)."""
    responses = Response.objects.filter(serving__assignment=assignment).values_list("serving", "descriptor", "value")
    return {(serving_id, descriptor_id): value for serving_id, descriptor_id, value in responses}
