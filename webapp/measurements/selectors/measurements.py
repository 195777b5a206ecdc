"""Queries for current measurements. A study has one set of settings for each kind, so its products are comparable."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import QuerySet
from django.db.models.fields.json import KeyTransform
from django.db.models.functions import Coalesce

from foodqc.measure.settings import TissueSettings
from foodqc.schema import Schema
from webapp.measurements.kinds.base import MeasuredValues, MeasurementKind, MetricDefinition, list_kinds
from webapp.measurements.models import Measurement
from webapp.measurements.setting_fields import describe_settings
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Image, Study


class NamedValue(NamedTuple):
    heading: str
    value: float | None


@dataclass(frozen=True)
class MeasurementMetric:
    """A metric that a study has measured."""

    kind: MeasurementKind
    definition: MetricDefinition
    origin: str
    """The kind and settings that produced the values."""
    url: str

    @property
    def key(self) -> str:
        return self.kind.get_metric_key(self.definition.name)

    @property
    def label(self) -> str:
        return self.definition.label

    @property
    def unit(self) -> str:
        return self.definition.unit

    @property
    def direction(self) -> str:
        return self.definition.direction


def get_settings[S: Schema](study: Study, kind: MeasurementKind[S]) -> S:
    """Return the study's settings for `kind`, with defaults for those that are not stored."""
    return kind.settings_type.model_validate(study.measurement_settings.get(kind.name, {}))


def get_tissue_settings(study: Study) -> TissueSettings:
    """Return the study's settings for tissue segmentation, with defaults for those that are not stored."""
    return TissueSettings.model_validate(study.tissue_settings or {})


def list_current_measurements(study: Study, kind: MeasurementKind) -> QuerySet[Measurement]:
    """Return the measurements that match the study's current settings and each image's current scale."""
    return Measurement.objects.filter(
        image__study=study,
        image__deletion=None,
        kind=kind.name,
        settings_json=kind.serialize_settings(get_settings(study, kind)),
        px_per_mm=Coalesce("image__px_per_mm", 0.0),
    )


def list_unmeasured_images(study: Study, kind: MeasurementKind) -> QuerySet[Image]:
    """Return the images that have no current measurement of `kind`."""
    return study.images.exclude(pk__in=list_current_measurements(study, kind).values("image"))


@cache_per_study
def list_metric_definitions(study: Study, kind: MeasurementKind) -> list[MetricDefinition]:
    """Return the metrics of the current measurements, in display order.

    Names differ only between images with and without a scale, so one row of each is read.
    """
    rows = list_current_measurements(study, kind).filter(error="").values_list("values", flat=True)
    example_rows = [*rows.filter(px_per_mm=0)[:1], *rows.filter(px_per_mm__gt=0)[:1]]
    names = kind.sort_metric_names({name for values in example_rows for name in values})
    return [kind.describe_metric(name) for name in names]


def list_measurement_metrics(study: Study) -> list[MeasurementMetric]:
    """Return the metrics of all kinds that have current measurements in `study`."""
    metrics = []
    for kind in list_kinds():
        origin = f"{kind.noun.capitalize()} measurement ({describe_settings(get_settings(study, kind))})"
        url = study.get_url(kind.results_url_name)
        metrics += [
            MeasurementMetric(kind, definition, origin, url) for definition in list_metric_definitions(study, kind)
        ]
    return metrics


def get_values_by_image(study: Study, metric: MeasurementMetric) -> dict[int, float]:
    """Return the current value of `metric` by image id, for the images that have one."""
    value = KeyTransform(metric.definition.name, "values")
    rows = list_current_measurements(study, metric.kind).values_list("image", value)
    return {image_id: value for image_id, value in rows if value is not None}


def label_values(kind: MeasurementKind, values: MeasuredValues, names: Iterable[str]) -> list[NamedValue]:
    """Return the values of the metrics `names`, each with its heading."""
    return [NamedValue(kind.describe_metric(name).heading, values[name]) for name in names]


def list_image_measurements(study: Study, image: Image) -> list[NamedValue]:
    """Return the current values of all kinds for `image`, in display order."""
    named_values = []
    for kind in list_kinds():
        measurements = list_current_measurements(study, kind).filter(image=image)
        values = measurements.values_list("values", flat=True).first() or {}
        named_values += label_values(kind, values, kind.sort_metric_names(values))
    return named_values
