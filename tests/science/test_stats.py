"""General statistics, compared with SciPy and scikit-learn."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.decomposition import PCA

from foodqc.stats import studentized_range
from foodqc.stats.correlation import compute_pearson_r, compute_spearman_rho
from foodqc.stats.intervals import compute_t_margin
from foodqc.stats.letters import assign_letters
from foodqc.stats.paired import run_corrected_resampled_t_test, run_paired_t_test
from foodqc.stats.pca import compute_pca


@pytest.mark.parametrize("confidence", [0.95, 0.99])
def test_t_margin_matches_scipy(confidence):
    assert compute_t_margin(2.0, 7, confidence) == pytest.approx(stats.t.interval(confidence, 7, scale=2)[1])


def test_t_margin_without_degrees_of_freedom_is_nan():
    margins = compute_t_margin(np.ones(2), np.array([np.nan, 5]))
    assert np.isnan(margins).tolist() == [True, False]


def test_paired_t_test_matches_scipy():
    first, second = np.random.default_rng(0).normal(size=(2, 12))
    expected = stats.ttest_rel(first, second)
    result = run_paired_t_test(first - second)
    assert result.p_value == pytest.approx(expected.pvalue)
    assert (result.low, result.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_corrected_resampled_t_test_inflates_the_variance_by_the_test_to_train_ratio():
    differences = np.random.default_rng(0).normal(size=20)
    corrected_margin = run_corrected_resampled_t_test(differences, fold_count=5).margin
    assert (corrected_margin / run_paired_t_test(differences).margin) ** 2 == pytest.approx(1 + 20 / 4)


def test_pearson_r_ignores_incomplete_pairs():
    first = np.array([1, 2, np.nan, 4, 7])
    second = np.array([2, 1, 9, 5, 6.0])
    assert compute_pearson_r(first, second) == pytest.approx(stats.pearsonr([1, 2, 4, 7], [2, 1, 5, 6]).statistic)


def test_spearman_rho_with_ties_matches_scipy():
    first, second = np.random.default_rng(0).integers(0, 4, (2, 15)).astype(float)
    assert compute_spearman_rho(first, second) == pytest.approx(stats.spearmanr(first, second).statistic)


@pytest.mark.parametrize("group_count", [2, 3, 12, 40])
@pytest.mark.parametrize("degrees_of_freedom", [1, 4, 37.5, 900])
def test_studentized_range_matches_scipy(group_count, degrees_of_freedom):
    q = np.array([0.2, 1.5, 3.5, 6, 20])
    expected = stats.studentized_range.cdf(q, group_count, degrees_of_freedom)
    np.testing.assert_allclose(studentized_range.compute_cdf(q, group_count, degrees_of_freedom), expected, atol=1e-8)


@given(st.integers(2, 12), st.integers(0, 9999))
def test_groups_share_a_letter_if_and_only_if_they_do_not_differ(group_count, seed):
    rng = np.random.default_rng(seed)
    is_different = np.triu(rng.random((group_count, group_count)) < 0.5, 1)
    letters = assign_letters(rng.random(group_count), is_different | is_different.T)
    assert all(letters)
    for first, second in combinations(range(group_count), 2):
        assert set(letters[first]).isdisjoint(letters[second]) == is_different[first, second]


def test_pca_matches_scikit_learn():
    table = np.random.default_rng(0).normal(size=(7, 4))
    components = compute_pca(table)
    expected = PCA().fit(table)
    assert components.eigenvalues == pytest.approx(expected.explained_variance_, rel=1e-9, abs=1e-12)
    assert np.abs(components.scores) == pytest.approx(np.abs(expected.transform(table)), rel=1e-9, abs=1e-12)
