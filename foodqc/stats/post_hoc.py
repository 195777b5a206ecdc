"""Pairwise comparisons of group means after an ANOVA."""

import numpy as np
from scipy import special

from foodqc.errors import validate_choice
from foodqc.stats import studentized_range
from foodqc.stats.anova import AnovaResult

POST_HOC_TESTS = {"tukey": "Tukey's HSD", "lsd": "Fisher's LSD", "duncan": "Duncan's multiple range test"}
DEFAULT_POST_HOC_TEST = "tukey"


def compute_pairwise_p_values(anova: AnovaResult, post_hoc_test: str = DEFAULT_POST_HOC_TEST) -> np.ndarray:
    """Return the symmetric groups × groups p-values of a test in `POST_HOC_TESTS`. An untestable pair has p = 1."""
    validate_choice("post_hoc_test", post_hoc_test, POST_HOC_TESTS)
    p_values = np.ones((len(anova.means), len(anova.means)))
    if anova.f_statistic is None:
        return p_values
    descending_groups = np.argsort(-anova.means, kind="stable")[: anova.df_effect + 1]
    higher_ranks, lower_ranks = np.triu_indices(len(descending_groups), 1)
    higher = descending_groups[higher_ranks]
    lower = descending_groups[lower_ranks]
    covariance = anova.covariance
    variances = anova.ms_error * (covariance[higher, higher] + covariance[lower, lower] - 2 * covariance[higher, lower])
    differences = anova.means[higher] - anova.means[lower]
    if post_hoc_test == "lsd":
        p_values[higher, lower] = 2 * special.stdtr(anova.df_error, -differences / np.sqrt(variances))
    elif post_hoc_test == "tukey":
        q = differences / np.sqrt(variances / 2)
        p_values[higher, lower] = 1 - studentized_range.compute_cdf(q, len(descending_groups), anova.df_error)
    else:
        q = differences / np.sqrt(variances.mean() / 2)
        p_values[higher, lower] = _compute_duncan_p_values(q, higher_ranks, lower_ranks, anova.df_error)
    p_values[lower, higher] = p_values[higher, lower]
    return p_values


def _compute_duncan_p_values(
    q: np.ndarray, higher_ranks: np.ndarray, lower_ranks: np.ndarray, degrees_of_freedom: float
) -> np.ndarray:
    """Return a p-value for each pair, with the step-down rule: no pair inside a non-significant range is significant."""
    group_count = lower_ranks.max() + 1
    p_values = np.zeros((group_count, group_count))
    spans = lower_ranks - higher_ranks
    for span in np.unique(spans):
        has_span = spans == span
        probabilities = studentized_range.compute_cdf(q[has_span], int(span) + 1, degrees_of_freedom)
        p_values[higher_ranks[has_span], lower_ranks[has_span]] = 1 - probabilities ** (1 / span)
    enclosing_maxima = np.maximum.accumulate(np.maximum.accumulate(p_values, axis=0)[:, ::-1], axis=1)[:, ::-1]
    return enclosing_maxima[higher_ranks, lower_ranks]
