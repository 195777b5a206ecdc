"""The best products of a study, for summaries."""

from dataclasses import dataclass

from webapp.metrics.selectors import get_metric_sources
from webapp.rankings.models import Publication
from webapp.rankings.selectors.single_source import rank_by_source
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Study

TOP_PRODUCT_COUNT = 3


@dataclass(frozen=True)
class TopProduct:
    """A product's name and its range of possible ranks."""

    name: str
    best_rank: int
    worst_rank: int


@dataclass(frozen=True)
class TopProducts:
    """The first products of the ranking that `title` names and `url` shows."""

    title: str
    url: str
    products: list[TopProduct]


@cache_per_study
def get_top_products(study: Study) -> TopProducts | None:
    """Return the top of the latest publication, or else of the first metric that has data, or else None."""
    publication = Publication.objects.filter(ranking__study=study).defer("inputs").order_by("-created_at").first()
    if publication:
        ranked_products = publication.parsed_result.products[:TOP_PRODUCT_COUNT]
        products = [TopProduct(product.name, product.best_rank, product.worst_rank) for product in ranked_products]
        return TopProducts(str(publication), publication.get_absolute_url(), products)
    for source in get_metric_sources(study).values():
        ranks = rank_by_source(study, source, source.direction).ranks[:TOP_PRODUCT_COUNT]
        if ranks:
            products = [TopProduct(rank.product.name, rank.best_rank, rank.worst_rank) for rank in ranks]
            return TopProducts(f"By {source.label}", f"{study.get_url('by-one')}?by={source.key}", products)
    return None
