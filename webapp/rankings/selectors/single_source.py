"""The ranking of a study's products by one metric source."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from foodqc.ranking.single import ProductRank, rank_by_metric
from foodqc.stats.anova import AnovaResult
from foodqc.stats.post_hoc import DEFAULT_POST_HOC_TEST
from webapp.metrics.sources import MetricSource
from webapp.rankings.selectors.samples import get_product_samples
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Product, Study


class RankedSample(NamedTuple):
    """A sample's name, its value, and one of its images."""

    name: str
    value: float
    image_id: int | None


@dataclass(frozen=True)
class SourceRanking:
    """The products in order, best first. `ranks` is empty and `anova` is None if no product has a value."""

    ranks: list[ProductRank[Product]]
    anova: AnovaResult | None
    samples: dict[Product, list[RankedSample]]
    products_without_data: list[Product]
    unassigned_sample_count: int
    """The number of samples that have a value but no product."""

    @property
    def leaders(self) -> list[Product]:
        """The products that no other product outranks significantly."""
        return [rank.product for rank in self.ranks if rank.best_rank == 1]


def rank_by_source(
    study: Study, source: MetricSource, direction: str, post_hoc_test: str = DEFAULT_POST_HOC_TEST
) -> SourceRanking:
    """Rank the products by `source`, with the sample as the unit. `direction` overrides the source's own."""
    # The default is applied outside the cached function, so that passing it and omitting it share a cache entry.
    return _rank_by_source(study, source, direction, post_hoc_test)


@cache_per_study
def _rank_by_source(study: Study, source: MetricSource, direction: str, post_hoc_test: str) -> SourceRanking:
    values = source.load_values()
    samples_by_product_id = defaultdict(list)
    for sample_id, sample in get_product_samples(study).items():
        if sample_id in values:
            samples_by_product_id[sample.product_id].append(RankedSample(sample.name, *values[sample_id]))
    products = list(study.products.all())
    samples = {
        product: samples_by_product_id[product.pk] for product in products if product.pk in samples_by_product_id
    }
    values_by_product = {product: [sample.value for sample in samples[product]] for product in samples}
    ranks, anova = rank_by_metric(values_by_product, direction, source.target, post_hoc_test) if samples else ([], None)
    return SourceRanking(
        ranks=ranks,
        anova=anova,
        samples=samples,
        products_without_data=[product for product in products if product not in samples],
        unassigned_sample_count=len(values) - sum(map(len, samples.values())),
    )
