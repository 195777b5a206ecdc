"""Ranking by one metric."""

import numpy as np
import pytest
from scipy import stats

from foodqc.ranking.single import rank_by_metric
from foodqc.stats.post_hoc import compute_pairwise_p_values

VALUES_BY_PRODUCT = {"A": [1.0, 1.4, 0.8], "B": [5.0, 5.5, 4.4, 5.1], "C": [5.2, 5.9, 4.8]}


def test_rank_by_metric_gives_similar_products_the_same_rank_range():
    ranks, _ = rank_by_metric(VALUES_BY_PRODUCT)
    actual = [(rank.product, rank.letters, rank.best_rank, rank.worst_rank) for rank in ranks]
    assert actual == [("C", "a", 1, 2), ("B", "a", 1, 2), ("A", "b", 3, 3)]


def test_rank_by_metric_interval_matches_scipy():
    ranks, _ = rank_by_metric(VALUES_BY_PRODUCT)
    expected = stats.ttest_1samp(VALUES_BY_PRODUCT["C"], 0).confidence_interval()
    assert (ranks[0].low, ranks[0].high) == pytest.approx(tuple(expected))


def test_rank_by_metric_anova_and_tukey_test_match_scipy():
    _, anova = rank_by_metric(VALUES_BY_PRODUCT)
    groups = VALUES_BY_PRODUCT.values()
    assert (anova.f_statistic, anova.p_value) == pytest.approx(tuple(stats.f_oneway(*groups)))
    np.testing.assert_allclose(compute_pairwise_p_values(anova), stats.tukey_hsd(*groups).pvalue, atol=1e-7)


def test_rank_by_metric_with_direction_lower_puts_lowest_mean_first():
    ranks, _ = rank_by_metric(VALUES_BY_PRODUCT, "lower")
    assert ranks[0].product == "A"


def test_rank_by_metric_with_target_compares_distances_to_the_target():
    ranks, _ = rank_by_metric(VALUES_BY_PRODUCT, "target", 3.0)
    assert [rank.product for rank in ranks] == ["A", "B", "C"]
    assert ranks[1].best_rank == 1  # B differs from A, but is about as near the target.


def test_rank_by_metric_with_single_samples_gives_no_interval_or_winner():
    ranks, anova = rank_by_metric({"A": [1.0], "B": [9.0]})
    assert anova.f_statistic is None
    assert [(rank.low, rank.best_rank, rank.worst_rank) for rank in ranks] == [(None, 1, 2)] * 2
