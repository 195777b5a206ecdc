"""Ranking of products by one metric, with the sample as the experimental unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foodqc.ranking.directions import compute_utility
from foodqc.stats.anova import AnovaResult, run_one_way_anova
from foodqc.stats.intervals import SIGNIFICANCE_LEVEL, compute_t_margin
from foodqc.stats.letters import assign_letters
from foodqc.stats.post_hoc import DEFAULT_POST_HOC_TEST, compute_pairwise_p_values


@dataclass(frozen=True)
class ProductRank[P]:
    """One product's mean and its range of possible ranks."""

    product: P
    sample_count: int
    mean: float
    standard_error: float | None
    low: float | None
    high: float | None
    """`low` and `high` bound the 95% confidence interval of `mean`. They are None with a single sample."""
    letters: str
    best_rank: int
    worst_rank: int
    """`best_rank` and `worst_rank` bound the ranks that the significant pairwise differences allow."""


def rank_by_metric[P](
    values_by_product: Mapping[P, Sequence[float]],
    direction: str = "higher",
    target: float | None = None,
    post_hoc_test: str = DEFAULT_POST_HOC_TEST,
) -> tuple[list[ProductRank[P]], AnovaResult]:
    """Return the products, best first, and their one-way ANOVA. Each product has one value per sample."""
    products = list(values_by_product)
    sample_counts = [len(values_by_product[product]) for product in products]
    product_indices = np.repeat(np.arange(len(products)), sample_counts)
    values = np.array([value for product in products for value in values_by_product[product]], float)

    anova = run_one_way_anova(product_indices, values, len(products))
    is_different = compute_pairwise_p_values(anova, post_hoc_test) < SIGNIFICANCE_LEVEL
    letters = assign_letters(anova.means, is_different)
    utilities = compute_utility(anova.means, direction, target)
    if direction == "target" and target is not None:
        # Means on opposite sides of `target` can differ and still be equally near it. Ranks are therefore tested
        # after reflecting the products whose mean is below `target`.
        reflected_values = np.where((anova.means < target)[product_indices], 2 * target - values, values)
        reflected_anova = run_one_way_anova(product_indices, reflected_values, len(products))
        is_different = compute_pairwise_p_values(reflected_anova, post_hoc_test) < SIGNIFICANCE_LEVEL

    ranks = []
    for index in np.argsort(-utilities, kind="stable"):
        mean = float(anova.means[index])
        sample_count = sample_counts[index]
        standard_error = margin = None
        if sample_count > 1:
            standard_error = float(values[product_indices == index].std(ddof=1) / np.sqrt(sample_count))
            margin = compute_t_margin(standard_error, sample_count - 1)
        better_count = int((is_different[index] & (utilities > utilities[index])).sum())
        worse_count = int((is_different[index] & (utilities < utilities[index])).sum())
        ranks.append(
            ProductRank(
                product=products[index],
                sample_count=sample_count,
                mean=mean,
                standard_error=standard_error,
                low=None if margin is None else mean - margin,
                high=None if margin is None else mean + margin,
                letters=letters[index],
                best_rank=better_count + 1,
                worst_rank=len(products) - worse_count,
            )
        )
    return ranks, anova
