"""Compares each active regression version's estimates with later scores and readings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from django.db.models import Avg

from foodqc.quality.drift import Drift, detect_drift
from webapp.quality.selectors.lots import Lot, get_quality_sources, list_lots
from webapp.registry.models import ModelVersion, TrainingOverlap
from webapp.registry.selectors.results import list_estimates
from webapp.registry.selectors.versions import list_active_versions
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Study


class LotError(NamedTuple):
    lot: Lot
    error: float
    """The estimate minus the true value."""


@dataclass(frozen=True)
class DriftStatus:
    version: ModelVersion
    errors: list[LotError]
    """For the samples that were not in the version's training set, oldest first."""
    drift: Drift | None
    """None if there are too few such samples."""


def _list_new_sample_errors(study: Study, version: ModelVersion) -> list[LotError]:
    new_estimates = list_estimates(version).filter(training_overlap=TrainingOverlap.NEW)
    estimate_by_sample = dict(new_estimates.values_list("image__sample").annotate(Avg("value")))
    if not estimate_by_sample:
        return []
    sources = get_quality_sources(study).values()
    key = next(source.key for source in sources if source.attribute_id == version.model.attribute_id)
    return [
        LotError(lot, estimate_by_sample[lot.sample_id] - lot.value)
        for lot in list_lots(study, key)
        if not lot.is_estimated and lot.sample_id in estimate_by_sample
    ]


@cache_per_study
def list_drift_statuses(study: Study) -> list[DriftStatus]:
    """Return the status of each active version that estimates an attribute."""
    statuses = []
    for version in list_active_versions(study):
        if version.model.attribute_id:
            errors = _list_new_sample_errors(study, version)
            drift = detect_drift(np.array([lot_error.error for lot_error in errors]), version.interval_half_width)
            statuses.append(DriftStatus(version, errors, drift))
    return statuses
