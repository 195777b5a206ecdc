"""A weighted score over several criteria, with bootstrap intervals and pairwise tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foodqc.ranking.directions import compute_utility
from foodqc.sensory.mixed import run_mixed_anova
from foodqc.stats import studentized_range
from foodqc.stats.correlation import TIE_TOLERANCE
from foodqc.stats.intervals import SIGNIFICANCE_LEVEL, compute_t_margin

BOOTSTRAP_RESAMPLE_COUNT = 2000


@dataclass(frozen=True)
class Criterion:
    """The observations of one criterion. A unit is a sample of a product, or an assessor of a panel."""

    values: np.ndarray
    """Products × units; NaN where there is no observation."""
    pool: str
    """Criteria of one pool have the same units in the same columns, and are resampled together."""
    has_shared_units: bool = False
    """Whether a column is one assessor for all products, as opposed to a different sample for each."""
    direction: str = "higher"
    target: float | None = None

    def remove_assessor_effects(self) -> np.ndarray:
        """Return `values` minus each assessor's main effect, which carries no information about the products."""
        if not self.has_shared_units:
            return self.values
        offsets = self.values - run_mixed_anova(self.values).means[:, None]
        return self.values - np.nansum(offsets, axis=0) / np.maximum((~np.isnan(offsets)).sum(axis=0), 1)

    def compute_means(self) -> np.ndarray:
        """Return each product's mean, adjusted for assessor effects; NaN for a product without observations."""
        values = self.remove_assessor_effects()
        counts = (~np.isnan(values)).sum(axis=1)
        return np.nansum(values, axis=1) / np.where(counts, counts, np.nan)


@dataclass(frozen=True)
class WeightedScores:
    """Scores from 0 (worst of these products on every criterion) to 100 (best on every one), indexed by product."""

    scores: np.ndarray
    means: np.ndarray
    """Products × criteria, in each criterion's unit."""
    utilities: np.ndarray
    """Products × criteria, from 0 for the worst product to 1 for the best."""
    contributions: np.ndarray
    """Products × criteria: score points gained or lost relative to the average product."""
    margins: np.ndarray
    """Half-widths of the 95% intervals; NaN for a product that has a single sample or assessor."""
    is_different: np.ndarray
    """Products × products: whether the scores differ significantly."""
    first_rank_probabilities: np.ndarray | None
    """None if any product has a single sample or assessor."""

    @property
    def _is_outranked(self) -> np.ndarray:
        """Whether the row's product scores significantly lower than the column's."""
        return self.is_different & (self.scores[None] > self.scores[:, None])

    @property
    def best_ranks(self) -> np.ndarray:
        return 1 + self._is_outranked.sum(axis=1)

    @property
    def worst_ranks(self) -> np.ndarray:
        return len(self.scores) - self._is_outranked.sum(axis=0)


def _stack_means(criteria: Sequence[Criterion]) -> np.ndarray:
    return np.stack([criterion.compute_means() for criterion in criteria], axis=1)


def _normalize_means(criteria: Sequence[Criterion], means: np.ndarray, observed_means: np.ndarray) -> np.ndarray:
    """Convert `means` (… × products × criteria) to utilities, scaled so that those of `observed_means` span 0 to 1."""
    columns = []
    for index, criterion in enumerate(criteria):
        utilities = compute_utility(means[..., index], criterion.direction, criterion.target)
        observed = compute_utility(observed_means[..., index], criterion.direction, criterion.target)
        if np.ptp(observed) > 1e-12 * np.abs(observed).max():
            columns.append((utilities - observed.min()) / np.ptp(observed))
        else:
            columns.append(np.full_like(utilities, 0.5))
    return np.stack(columns, axis=-1)


def compute_normalized_utilities(criteria: Sequence[Criterion]) -> np.ndarray:
    """Return products × criteria, from 0 for the worst product to 1 for the best; 0.5 if all products are equal."""
    means = _stack_means(criteria)
    return _normalize_means(criteria, means, means)


def _resample_means(criteria: Sequence[Criterion], observed_means: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return resamples × products × criteria.

    Drawing n − 1 of n units makes the bootstrap variance of a mean unbiased, which matters when n is small.
    """
    means = np.empty((BOOTSTRAP_RESAMPLE_COUNT, *observed_means.shape))
    for pool in dict.fromkeys(criterion.pool for criterion in criteria):
        members = [index for index, criterion in enumerate(criteria) if criterion.pool == pool]
        has_shared_units = criteria[members[0]].has_shared_units
        values = np.stack([criteria[index].remove_assessor_effects() for index in members], axis=2)
        is_present = ~np.isnan(values)
        multiplicities = None
        for product in range(len(values)):
            units = np.flatnonzero(is_present.any(axis=(0, 2)) if has_shared_units else is_present[product].any(axis=1))
            if multiplicities is None or not has_shared_units:
                probabilities = np.full(len(units), 1 / len(units))
                multiplicities = rng.multinomial(max(len(units) - 1, 1), probabilities, BOOTSTRAP_RESAMPLE_COUNT)
            sums = multiplicities @ np.nan_to_num(values[product, units])
            counts = multiplicities @ is_present[product, units]
            means[:, product, members] = np.where(
                counts, sums / np.maximum(counts, 1), observed_means[product, members]
            )
    return means


def _run_games_howell_test(
    scores: np.ndarray, covariance: np.ndarray, degrees_of_freedom: np.ndarray, has_shared_units: bool
) -> np.ndarray:
    """Return whether each pair of `scores` differs. A product with no degrees of freedom differs from none."""
    variances = np.diag(covariance)
    difference_variances = np.maximum(variances[:, None] + variances - 2 * covariance, 0)
    if has_shared_units:
        pair_df = np.minimum(degrees_of_freedom[:, None], degrees_of_freedom)
    else:
        welch_terms = variances**2 / np.maximum(degrees_of_freedom, 1)
        pair_df = np.round(
            (variances[:, None] + variances) ** 2 / np.maximum(welch_terms[:, None] + welch_terms, 1e-300)
        )

    def compute_critical_value(df: float) -> float:
        return studentized_range.compute_quantile(1 - SIGNIFICANCE_LEVEL, max(2, len(scores)), max(1, int(df)))

    critical_differences = np.vectorize(compute_critical_value)(pair_df) * np.sqrt(difference_variances / 2)
    is_testable = (degrees_of_freedom[:, None] > 0) & (degrees_of_freedom > 0)
    return is_testable & (np.abs(scores[:, None] - scores) > critical_differences + TIE_TOLERANCE)


def _compute_first_rank_probabilities(resampled_scores: np.ndarray) -> np.ndarray:
    """Return the fraction of resamples in which each product scores highest. Tied products split a resample."""
    is_first = resampled_scores >= resampled_scores.max(axis=1, keepdims=True) - TIE_TOLERANCE
    return (is_first / is_first.sum(axis=1, keepdims=True)).mean(axis=0)


def compute_weighted_scores(criteria: Sequence[Criterion], weights: np.ndarray, seed: int = 0) -> WeightedScores:
    """Score products that have a value for every criterion. Only the proportions of `weights` matter.

    Two products differ if their scores pass a Games–Howell test with the bootstrap standard error, which keeps the
    family-wise error rate near 5%.
    """
    weights_pct = 100 * weights / weights.sum()
    means = _stack_means(criteria)
    utilities = _normalize_means(criteria, means, means)
    scores = utilities @ weights_pct
    resampled_means = _resample_means(criteria, means, np.random.default_rng(seed))
    resampled_scores = _normalize_means(criteria, resampled_means, means) @ weights_pct
    covariance = np.atleast_2d(np.cov(resampled_scores.T))

    active_criteria = [criterion for criterion, weight in zip(criteria, weights, strict=True) if weight]
    unit_counts = np.min([(~np.isnan(criterion.values)).sum(axis=1) for criterion in active_criteria], axis=0)
    degrees_of_freedom = unit_counts - 1
    has_shared_units = any(criterion.has_shared_units for criterion in active_criteria)
    is_replicated = degrees_of_freedom > 0
    return WeightedScores(
        scores=scores,
        means=means,
        utilities=utilities,
        contributions=(utilities - utilities.mean(axis=0)) * weights_pct,
        margins=compute_t_margin(np.sqrt(np.diag(covariance)), np.where(is_replicated, degrees_of_freedom, np.nan)),
        is_different=_run_games_howell_test(scores, covariance, degrees_of_freedom, has_shared_units),
        first_rank_probabilities=_compute_first_rank_probabilities(resampled_scores) if is_replicated.all() else None,
    )
