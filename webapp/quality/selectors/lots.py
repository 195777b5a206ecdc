"""Each sample's value of a metric, in date order, and the control charts of those values."""

import datetime as dt
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from django.db.models import Avg, Min

from foodqc.quality.control_charts import ControlChart, compute_individuals_chart
from webapp.metrics.selectors import get_metric_sources
from webapp.metrics.sources import MetricSource
from webapp.quality.selectors.flags import list_open_flags
from webapp.registry.models import Estimate
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Study


class Lot(NamedTuple):
    """One sample's value of one metric."""

    sample_id: int
    name: str
    product_id: int | None
    date: dt.date
    value: float
    low: float
    high: float
    """`low` and `high` are the prediction interval of an estimate, and otherwise equal `value`."""
    image_id: int | None
    is_estimated: bool
    is_flagged: bool


class LotSeries(NamedTuple):
    """One product's unflagged lots, oldest first."""

    lots: list[Lot]
    chart: ControlChart | None
    """None if there are too few lots."""


class _DatedSample(NamedTuple):
    sample_id: int
    name: str
    product_id: int | None
    date: dt.date


class _SampleEstimate(NamedTuple):
    value: float
    low: float
    high: float
    image_id: int


def get_quality_sources(study: Study) -> dict[str, MetricSource]:
    """Return the metrics that can have limits and charts, by key. An attribute's metric includes its estimates."""
    return {key: source for key, source in get_metric_sources(study).items() if not source.is_estimate}


@cache_per_study
def _list_dated_samples(study: Study) -> list[_DatedSample]:
    """Return the samples, oldest first. A sample without a date takes the day on which it was created."""
    rows = study.samples.order_by("pk").values_list("pk", "name", "product", "date", "created_at")
    samples = (
        _DatedSample(sample_id, name, product_id, date or created_at.date())
        for sample_id, name, product_id, date, created_at in rows
    )
    return sorted(samples, key=lambda sample: sample.date)


def _average_current_estimates(attribute_id: int) -> dict[int, _SampleEstimate]:
    estimates = Estimate.objects.filter(is_current=True, version__model__attribute=attribute_id, image__deletion=None)
    rows = estimates.values_list("image__sample").annotate(Avg("value"), Avg("low"), Avg("high"), Min("image"))
    return {sample_id: _SampleEstimate(value, low, high, image_id) for sample_id, value, low, high, image_id in rows}


@cache_per_study
def list_lots(study: Study, key: str) -> list[Lot]:
    """Return the samples that have a value of the metric `key`, oldest first.

    A sample without a score or reading of an attribute takes the mean of its current estimates. A flag does not apply
    to scores and readings, since they do not depend on an analysis of the image.
    """
    source = get_quality_sources(study)[key]
    measured_values = source.load_values()
    estimates = {} if source.attribute_id is None else _average_current_estimates(source.attribute_id)
    flagged_sample_ids = set(list_open_flags(study).values_list("image__sample", flat=True))
    lots = []
    for sample in _list_dated_samples(study):
        is_flagged = sample.sample_id in flagged_sample_ids
        if measured := measured_values.get(sample.sample_id):
            is_flagged = is_flagged and source.attribute_id is None
            value = measured.value
            lots.append(Lot(*sample, value, value, value, measured.image_id, is_estimated=False, is_flagged=is_flagged))
        elif estimate := estimates.get(sample.sample_id):
            lots.append(Lot(*sample, *estimate, is_estimated=True, is_flagged=is_flagged))
    return lots


@cache_per_study
def get_series_by_product(study: Study, key: str) -> dict[int | None, LotSeries]:
    """Return the control chart of the metric `key` by product id. Flagged lots are excluded as unreliable."""
    lots_by_product = defaultdict(list)
    for lot in list_lots(study, key):
        if not lot.is_flagged:
            lots_by_product[lot.product_id].append(lot)
    return {
        product_id: LotSeries(lots, compute_individuals_chart(np.array([lot.value for lot in lots])))
        for product_id, lots in lots_by_product.items()
    }
