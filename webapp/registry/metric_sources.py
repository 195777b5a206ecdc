"""Model estimates as metric sources."""

from functools import partial

from django.db.models import Avg

from webapp.metrics.selectors import average_by_sample
from webapp.metrics.sources import MetricSource, SampleValue
from webapp.registry.models import ModelVersion
from webapp.registry.selectors.versions import list_active_versions
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Attribute, Study


@cache_per_study
def _load_estimates(study: Study, version: ModelVersion) -> dict[int, SampleValue]:
    return average_by_sample(study, dict(version.estimates.values_list("image").annotate(Avg("value"))))


def _build_source(study: Study, version: ModelVersion, attribute: Attribute) -> MetricSource:
    return MetricSource(
        key=f"estimate:{attribute.pk}",
        group="Estimates",
        label=f"Estimated {attribute}",
        unit=attribute.unit,
        direction=attribute.direction,
        target=attribute.target,
        load_values=partial(_load_estimates, study, version),
        provenance=f"Model {version} ({version.method_display_name}, file {version.sha256[:12]}). {version.verdict}",
        url=version.get_absolute_url(),
        attribute_id=attribute.pk,
        is_estimate=True,
    )


def list_metric_sources(study: Study) -> list[MetricSource]:
    """Return a source for the active version of each model that estimates an attribute."""
    versions = list_active_versions(study)
    return [_build_source(study, version, version.model.attribute) for version in versions if version.model.attribute]
