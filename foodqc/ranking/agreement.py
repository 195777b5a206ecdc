"""Agreement between two weighted rankings."""

from dataclasses import dataclass

import numpy as np

from foodqc.ranking.schemas import RankedProduct, RankingResult
from foodqc.stats.correlation import compute_spearman_rho


@dataclass(frozen=True)
class RankingAgreement:
    """The products that two rankings have in common, and the rank correlation of their scores."""

    pairs: list[tuple[RankedProduct, RankedProduct]]
    """Each common product in the first ranking and in the second, in the order of the first."""
    spearman_rho: float | None
    """None with fewer than three common products, or if their scores are constant in either ranking."""


def compute_agreement(first: RankingResult, second: RankingResult) -> RankingAgreement:
    """Compare two rankings over the products that are ranked in both."""
    second_by_id = {product.id: product for product in second.products}
    pairs = [(product, second_by_id[product.id]) for product in first.products if product.id in second_by_id]
    first_scores = np.array([product.score for product, _ in pairs])
    second_scores = np.array([product.score for _, product in pairs])
    return RankingAgreement(pairs, compute_spearman_rho(first_scores, second_scores))
