"""One-way ANOVA and its building blocks. Observations are flat arrays, and groups are indexed from 0."""

from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class AnovaResult:
    """The F test of one factor, with the terms that post hoc tests need."""

    means: np.ndarray
    """By group; NaN for a group without observations."""
    covariance: np.ndarray
    """Groups × groups covariance of `means`, in units of `ms_error`."""
    ms_effect: float
    ms_error: float
    df_effect: int
    df_error: float

    @property
    def f_statistic(self) -> float | None:
        """None if there are fewer than two groups, or no error variance to test against."""
        if self.df_effect > 0 and self.df_error > 0 and self.ms_error > 0:
            return self.ms_effect / self.ms_error
        return None

    @property
    def p_value(self) -> float | None:
        if self.f_statistic is None:
            return None
        return float(special.fdtrc(self.df_effect, self.df_error, self.f_statistic))


def compute_group_means(group_indices: np.ndarray, values: np.ndarray, group_count: int) -> np.ndarray:
    """Return the mean of `values` in each of `group_count` groups; NaN for an empty group."""
    counts = np.bincount(group_indices, minlength=group_count)
    return np.bincount(group_indices, values, group_count) / np.where(counts, counts, np.nan)


def compute_cell_means(
    row_indices: np.ndarray, column_indices: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Return a matrix of `shape` with the mean of `values` in each cell; NaN for an empty cell."""
    row_count, column_count = shape
    cell_indices = row_indices * column_count + column_indices
    return compute_group_means(cell_indices, values, row_count * column_count).reshape(shape)


def compute_mean_square(deviations: np.ndarray, degrees_of_freedom: float, values: np.ndarray) -> float:
    """Return Σ `deviations`² / `degrees_of_freedom`, or 0 if the sum is only rounding error relative to `values`."""
    sum_of_squares = float((deviations**2).sum())
    if degrees_of_freedom > 0 and sum_of_squares > 1e-24 * float((values**2).sum()):
        return sum_of_squares / degrees_of_freedom
    return 0.0


def run_one_way_anova(group_indices: np.ndarray, values: np.ndarray, group_count: int) -> AnovaResult:
    """Test whether the group means differ, treating each of `values` as an independent observation."""
    counts = np.bincount(group_indices, minlength=group_count)
    means = compute_group_means(group_indices, values, group_count)
    grand_mean = values.sum() / max(len(values), 1)
    nonempty_group_count = int((counts > 0).sum())
    df_effect = nonempty_group_count - 1
    df_error = len(values) - nonempty_group_count
    return AnovaResult(
        means=means,
        covariance=np.diag(1 / np.maximum(counts, 1)),
        ms_effect=compute_mean_square(means[group_indices] - grand_mean, df_effect, values),
        ms_error=compute_mean_square(values - means[group_indices], df_error, values),
        df_effect=df_effect,
        df_error=df_error,
    )
