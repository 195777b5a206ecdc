"""A study's metric sources, and the aggregation of image values to samples."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from statistics import fmean

from webapp.metrics.hooks import metric_source_providers
from webapp.metrics.sources import MetricSource, SampleValue
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Attribute, Study
from webapp.studies.selectors.values import compute_image_values, compute_sample_values


@cache_per_study
def _get_image_ids_by_sample(study: Study) -> dict[int, list[int]]:
    image_ids = defaultdict(list)
    for image_id, sample_id in study.images.exclude(sample=None).order_by("pk").values_list("pk", "sample"):
        image_ids[sample_id].append(image_id)
    return dict(image_ids)


def average_by_sample(study: Study, values_by_image: Mapping[int, float]) -> dict[int, SampleValue]:
    """Return, by sample id, the mean of `values_by_image` over the sample's images that have a value."""
    sample_values = {}
    for sample_id, all_image_ids in _get_image_ids_by_sample(study).items():
        image_ids = [image_id for image_id in all_image_ids if image_id in values_by_image]
        if image_ids:
            mean = fmean([values_by_image[image_id] for image_id in image_ids])
            sample_values[sample_id] = SampleValue(mean, image_ids[0])
    return sample_values


@cache_per_study
def _load_attribute_values(study: Study, attribute: Attribute) -> dict[int, SampleValue]:
    if attribute.kind != Attribute.Kind.READING:
        return average_by_sample(study, compute_image_values(attribute))
    image_ids = dict(study.images.values_list("sample", "pk"))
    means = compute_sample_values(attribute)
    return {sample_id: SampleValue(mean, image_ids.get(sample_id)) for sample_id, mean in means.items()}


def _build_attribute_source(study: Study, attribute: Attribute) -> MetricSource:
    plural_kind = f"{attribute.kind}s"
    return MetricSource(
        key=f"attribute:{attribute.pk}",
        group=plural_kind.capitalize(),
        label=attribute.name,
        unit=attribute.unit,
        direction=attribute.direction,
        target=attribute.target,
        load_values=partial(_load_attribute_values, study, attribute),
        provenance=f"{plural_kind.capitalize()} of {attribute}",
        url=f"{study.get_url(plural_kind)}?attribute={attribute.pk}",
        attribute_id=attribute.pk,
    )


@cache_per_study
def get_metric_sources(study: Study) -> dict[str, MetricSource]:
    """Return the study's metrics by key: scores, readings, then those of each registered provider."""
    sources = [_build_attribute_source(study, attribute) for attribute in study.attributes.order_by("-kind", "pk")]
    for provided_sources in metric_source_providers(study):
        sources += provided_sources
    return {source.key: source for source in sources}
