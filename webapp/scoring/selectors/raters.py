"""Loads an attribute's scores and compares the raters who gave them."""

from dataclasses import dataclass

import numpy as np
from django.db.models import BigIntegerField
from django.db.models.functions import Coalesce

from foodqc.sensory.raters import (
    IntraclassCorrelation,
    RaterStatistics,
    compute_icc,
    compute_rater_statistics,
    find_complete_blocks,
)
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Attribute, Rater, Study


@dataclass(frozen=True)
class GroupAgreement:
    """The agreement of a group of raters who all scored the same items."""

    rater_count: int
    item_count: int
    icc_by_form: dict[str, IntraclassCorrelation]


@dataclass(frozen=True)
class RaterComparison:
    rater_names: list[str]
    rater_statistics: list[RaterStatistics]
    """In the order of `rater_names`."""
    groups: list[GroupAgreement]


@cache_per_study
def compare_raters(study: Study, attribute: Attribute) -> RaterComparison | None:
    """Compare the individual raters of `attribute`, or return None if it has no scores. An item is an image or region."""
    names_by_id = dict(study.raters.exclude(key=Rater.CONSENSUS).values_list("pk", "name"))
    scores = attribute.scores.filter(rater__in=names_by_id).order_by()
    region_id = Coalesce("region", 0, output_field=BigIntegerField())
    rows = np.fromiter(scores.values_list("image", region_id, "rater", "value").iterator(5000), (float, 4))
    if not len(rows):
        return None
    image_ids, region_ids, rater_ids, values = rows.T
    # Region ids are negated so that they cannot collide with image ids.
    _, item_indices = np.unique(np.where(region_ids, -region_ids, image_ids), return_inverse=True)
    active_rater_ids = [rater_id for rater_id in names_by_id if rater_id in rater_ids]
    rater_indices = np.argsort(active_rater_ids)[np.searchsorted(sorted(active_rater_ids), rater_ids)]
    rater_statistics, mean_scores = compute_rater_statistics(item_indices, rater_indices, values)
    groups = []
    for block_items, block_raters in find_complete_blocks(mean_scores):
        if icc_by_form := compute_icc(mean_scores[np.ix_(block_items, block_raters)]):
            groups.append(GroupAgreement(len(block_raters), len(block_items), icc_by_form))
    return RaterComparison([names_by_id[rater_id] for rater_id in active_rater_ids], rater_statistics, groups)
