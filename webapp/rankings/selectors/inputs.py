"""Loading of the values that a weighted ranking is computed from."""

from functools import cache

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.ranking.schemas import (
    SAMPLE_POOL,
    CriterionInput,
    MetricInput,
    Observation,
    ProductReference,
    RankingInputs,
    SampleObservation,
)
from webapp.metrics.selectors import get_metric_sources
from webapp.metrics.sources import MetricSource
from webapp.panels.models import Descriptor, Panel
from webapp.panels.selectors.responses import PanelData, list_included_descriptors, load_panel_data
from webapp.rankings.models import Ranking
from webapp.rankings.selectors.samples import ProductSample, get_product_samples
from webapp.studies.models import Study


def get_criterion_sources(study: Study) -> dict[str, MetricSource | Descriptor]:
    """Return everything that can be a criterion, by key: the attributes of closed panels, then the metric sources."""
    descriptors = {
        f"panel:{descriptor.pk}": descriptor
        for panel in study.panels.filter(state=Panel.State.CLOSED)
        for descriptor in list_included_descriptors(panel)
    }
    return {**descriptors, **get_metric_sources(study)}


def get_criterion_label(source: MetricSource | Descriptor) -> str:
    """Return the name under which pages show `source`."""
    return source.name if isinstance(source, Descriptor) else source.heading


def _load_sample_metric(source: MetricSource, samples: dict[int, ProductSample]) -> MetricInput:
    observations: list[Observation] = [
        SampleObservation(
            product_id=samples[sample_id].product_id,
            unit_id=sample_id,
            unit_name=samples[sample_id].name,
            value=sample_value.value,
            image_id=sample_value.image_id,
        )
        for sample_id, sample_value in source.load_values().items()
        if sample_id in samples
    ]
    return MetricInput(
        label=source.heading, pool=SAMPLE_POOL, provenance=source.provenance, url=source.url, observations=observations
    )


def _list_assessor_observations(data: PanelData, descriptor: Descriptor) -> list[Observation]:
    cell_means = data.scores.cell_means[data.descriptors.index(descriptor)]
    observations = []
    for product_index, assessor_index in np.argwhere(~np.isnan(cell_means)):
        assessor_name = data.scores.assessors.names[assessor_index]
        observations.append(
            Observation(
                product_id=data.product_ids[data.scores.products.names[product_index]],
                unit_id=data.assignment_ids[assessor_name],
                unit_name=assessor_name,
                value=float(cell_means[product_index, assessor_index]),
            )
        )
    return observations


def _load_panel_metric(descriptor: Descriptor, data: PanelData | None) -> MetricInput:
    panel = descriptor.panel
    provenance = f"Panel “{panel}”"
    if excluded_names := ", ".join(map(str, panel.exclusions.all())):
        provenance += f", without {excluded_names}"
    return MetricInput(
        label=descriptor.name,
        pool=f"panel:{panel.pk}",
        provenance=provenance,
        url=panel.study.get_url("panel-attribute", panel.pk, descriptor.pk),
        observations=_list_assessor_observations(data, descriptor) if data and descriptor in data.descriptors else [],
    )


def load_ranking_inputs(ranking: Ranking) -> RankingInputs:
    """Load the current values of each criterion. Raise `FoodQCError` if a criterion's source is unavailable."""
    study = ranking.study
    sources = get_criterion_sources(study)
    samples = get_product_samples(study)
    load_panel_once = cache(load_panel_data)

    def load_metric(key: str) -> MetricInput:
        source = sources.get(key)
        if source is None:
            raise FoodQCError(
                f"A criterion of “{ranking}” ({key}) has been deleted or excluded, or its panel is open again. "
                "Change the ranking."
            )
        if isinstance(source, Descriptor):
            return _load_panel_metric(source, load_panel_once(source.panel))
        return _load_sample_metric(source, samples)

    return RankingInputs(
        products=[
            ProductReference(id=product_id, name=name) for product_id, name in study.products.values_list("pk", "name")
        ],
        criteria=[
            CriterionInput(**dict(settings), **dict(load_metric(settings.key))) for settings in ranking.parse_criteria()
        ],
        fit_to=load_metric(ranking.fit_to) if ranking.fit_to else None,
    )
