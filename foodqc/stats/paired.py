"""Comparison of two methods that were evaluated on the same samples or folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from foodqc.stats.intervals import compute_t_margin


@dataclass(frozen=True)
class PairedDifference:
    """A mean difference with its 95% confidence interval."""

    mean: float
    margin: float
    """Half-width of the interval."""
    p_value: float | None
    """Two-sided. None when the differences do not vary."""

    @property
    def low(self) -> float:
        return self.mean - self.margin

    @property
    def high(self) -> float:
        return self.mean + self.margin


def _run_t_test(differences: np.ndarray, standard_error: float) -> PairedDifference:
    mean = float(differences.mean())
    degrees_of_freedom = len(differences) - 1
    p_value = float(2 * special.stdtr(degrees_of_freedom, -abs(mean) / standard_error)) if standard_error else None
    return PairedDifference(mean, compute_t_margin(standard_error, degrees_of_freedom), p_value)


def run_paired_t_test(differences: np.ndarray) -> PairedDifference:
    """Test whether two or more independent paired `differences` have a mean of zero."""
    return _run_t_test(differences, float(differences.std(ddof=1) / np.sqrt(len(differences))))


def run_corrected_resampled_t_test(differences: np.ndarray, fold_count: float) -> PairedDifference:
    """Apply Nadeau and Bengio's corrected t-test to the per-fold `differences` of a repeated cross-validation.

    `fold_count` is the number of folds in one repeat. The correction allows for the overlap of the training sets.
    """
    variance = differences.var(ddof=1) * (1 / len(differences) + 1 / (fold_count - 1))
    return _run_t_test(differences, float(np.sqrt(variance)))


def compute_sd_ratio(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Return SD(`first`) / SD(`second`) for sequences of equal length, or None if `second` is constant.

    The ratio has no test: repeated folds share their data, and no correction for that exists for an F test.
    """
    first_sd, second_sd = np.std([first, second], axis=1, ddof=1)
    return float(first_sd / second_sd) if second_sd else None
