"""Measurements and region statistics as metric sources."""

from functools import partial

from webapp.measurements.selectors.measurements import MeasurementMetric, get_values_by_image, list_measurement_metrics
from webapp.measurements.selectors.region_statistics import RegionMetric, describe_region_origin, list_region_metrics
from webapp.metrics.selectors import average_by_sample
from webapp.metrics.sources import MetricSource, SampleValue
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Study
from webapp.studies.presets import STUDY_TEMPLATES


@cache_per_study
def _load_measurement_values(study: Study, metric: MeasurementMetric) -> dict[int, SampleValue]:
    return average_by_sample(study, get_values_by_image(study, metric))


@cache_per_study
def _load_region_values(study: Study, metric: RegionMetric) -> dict[int, SampleValue]:
    return average_by_sample(study, metric.get_values_by_image())


def _list_measurement_sources(study: Study) -> list[MetricSource]:
    return [
        MetricSource(
            key=metric.key,
            group="Measurements",
            label=metric.label,
            unit=metric.unit,
            direction=metric.direction,
            load_values=partial(_load_measurement_values, study, metric),
            provenance=metric.origin,
            url=metric.url,
        )
        for metric in list_measurement_metrics(study)
    ]


def _list_region_sources(study: Study) -> list[MetricSource]:
    metrics = list_region_metrics(study)
    if not metrics:
        return []
    directions = STUDY_TEMPLATES[study.template].directions
    provenance = describe_region_origin(study)
    return [
        MetricSource(
            key=f"regions:{metric.label.pk}:{metric.name}",
            group="Regions",
            label=metric.title,
            unit=metric.unit,
            direction=directions.get(metric.label.key, "higher"),
            load_values=partial(_load_region_values, study, metric),
            provenance=provenance,
            url=f"{study.get_url('regions')}?label={metric.label.pk}",
        )
        for metric in metrics
    ]


def list_metric_sources(study: Study) -> list[MetricSource]:
    """Return a source for each measured metric, then for each statistic of each label's regions."""
    return _list_measurement_sources(study) + _list_region_sources(study)
