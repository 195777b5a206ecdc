"""Agreement between raters of the same items: bias, repeatability, correlation and intraclass correlations."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from foodqc.stats.anova import compute_cell_means
from foodqc.stats.correlation import compute_pearson_r

_MIN_BLOCK_OVERLAP = 0.8
"""The fraction of a rater's items that another rater must have scored to join their block."""


@dataclass(frozen=True)
class IntraclassCorrelation:
    """One form of the ICC, with its 95% confidence interval and F test."""

    value: float
    low: float
    high: float
    f_statistic: float
    p_value: float


@dataclass(frozen=True)
class RaterStatistics:
    """One rater compared with the mean of the other raters, in the unit of the scores."""

    item_count: int
    bias: float | None
    """The mean of the rater's score minus the mean of the others."""
    mean_absolute_difference: float | None
    correlation: float | None
    repeatability_sd: float | None
    """The pooled SD of the rater's repeated scores of an item."""


def compute_leave_one_out_means(means: np.ndarray) -> np.ndarray:
    """Return, for each cell of the items × raters matrix `means`, the mean of the rest of its row, ignoring NaN."""
    is_present = ~np.isnan(means)
    other_counts = is_present.sum(axis=1, keepdims=True) - is_present
    other_sums = np.nansum(means, axis=1, keepdims=True) - np.nan_to_num(means)
    return other_sums / np.where(other_counts, other_counts, np.nan)


def compute_rater_statistics(
    item_indices: np.ndarray, rater_indices: np.ndarray, values: np.ndarray
) -> tuple[list[RaterStatistics], np.ndarray]:
    """Return each rater's statistics and the items × raters matrix of mean scores.

    The three arrays have one entry per score. Items and raters are indexed from 0.
    """
    means = compute_cell_means(item_indices, rater_indices, values, (item_indices.max() + 1, rater_indices.max() + 1))
    other_means = compute_leave_one_out_means(means)
    statistics = []
    for rater_index, rater_means in enumerate(means.T):
        differences = rater_means - other_means[:, rater_index]
        differences = differences[~np.isnan(differences)]
        item_count = int((~np.isnan(rater_means)).sum())
        is_rater = rater_indices == rater_index
        repeat_count = is_rater.sum() - item_count
        sum_of_squares = ((values[is_rater] - rater_means[item_indices[is_rater]]) ** 2).sum()
        statistics.append(
            RaterStatistics(
                item_count=item_count,
                bias=float(differences.mean()) if len(differences) else None,
                mean_absolute_difference=float(np.abs(differences).mean()) if len(differences) else None,
                correlation=compute_pearson_r(rater_means, other_means[:, rater_index]),
                repeatability_sd=float(np.sqrt(sum_of_squares / repeat_count)) if repeat_count else None,
            )
        )
    return statistics, means


def find_complete_blocks(means: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the (item indices, rater indices) of submatrices of `means` without NaN, as an ICC requires.

    A block has at least 2 raters and 3 items, and no rater is in two blocks.
    """
    is_present = ~np.isnan(means)
    is_unassigned = np.ones(means.shape[1], bool)
    blocks = []
    for rater_index in np.argsort(-is_present.sum(axis=0), kind="stable"):
        if not is_unassigned[rater_index]:
            continue
        overlaps = is_present[is_present[:, rater_index]].mean(axis=0)
        is_member = is_unassigned & (overlaps >= _MIN_BLOCK_OVERLAP)
        item_indices = np.flatnonzero(is_present[:, is_member].all(axis=1))
        if is_member.sum() > 1 and len(item_indices) > 2:
            blocks.append((item_indices, np.flatnonzero(is_member)))
            is_unassigned &= ~is_member
    return blocks


def _compute_icc_from_f(f_statistic: float, df_error: int, n: int, k: int) -> IntraclassCorrelation:
    """Return ICC1 or ICC3 of `n` items and `k` raters, which are monotonic functions of their F statistic."""
    f_low = f_statistic / special.fdtri(n - 1, df_error, 0.975)
    f_high = f_statistic * special.fdtri(df_error, n - 1, 0.975)
    value, low, high = (float((f - 1) / (f + k - 1)) for f in (f_statistic, f_low, f_high))
    p_value = float(special.fdtrc(n - 1, df_error, f_statistic))
    return IntraclassCorrelation(value, low, high, float(f_statistic), p_value)


def _apply_spearman_brown(single: IntraclassCorrelation, k: int) -> IntraclassCorrelation:
    """Convert the reliability of a single rater to that of the mean of `k` raters."""
    correlations = np.array([single.value, single.low, single.high])
    value, low, high = (k * correlations / (1 + (k - 1) * correlations)).tolist()
    return IntraclassCorrelation(value, low, high, single.f_statistic, single.p_value)


def compute_icc(table: np.ndarray) -> dict[str, IntraclassCorrelation]:
    """Return Shrout and Fleiss's six forms, `ICC1` to `ICC3k`, for a complete items × raters `table`.

    The result is empty if the items do not differ or the residual variance is zero.
    """
    n, k = table.shape
    item_means = table.mean(axis=1, keepdims=True)
    rater_means = table.mean(axis=0)
    ms_items = k * item_means.var(ddof=1)
    ms_raters = n * rater_means.var(ddof=1)
    ms_within = ((table - item_means) ** 2).sum() / (n * (k - 1))
    ms_error = ((table - item_means - rater_means + table.mean()) ** 2).sum() / ((n - 1) * (k - 1))
    if min(ms_items, ms_error) < 1e-20:
        return {}
    icc1 = _compute_icc_from_f(ms_items / ms_within, n * (k - 1), n, k)
    icc3 = _compute_icc_from_f(ms_items / ms_error, (n - 1) * (k - 1), n, k)

    # The interval of ICC2 uses Satterthwaite's degrees of freedom.
    value = (ms_items - ms_error) / (ms_items + (k - 1) * ms_error + k * (ms_raters - ms_error) / n)
    a = k * value * ms_raters / ms_error
    b = n * (1 + (k - 1) * value) - k * value
    df = (k - 1) * (n - 1) * (a + b) ** 2 / ((n - 1) * a**2 + b**2)
    ms_bounds = ms_items * np.array([1 / special.fdtri(n - 1, df, 0.975), special.fdtri(df, n - 1, 0.975)])
    low, high = n * (ms_bounds - ms_error) / (k * ms_raters + (k * n - k - n) * ms_error + n * ms_bounds)
    icc2 = IntraclassCorrelation(float(value), float(low), float(high), icc3.f_statistic, icc3.p_value)

    single_forms = {"ICC1": icc1, "ICC2": icc2, "ICC3": icc3}
    return single_forms | {f"{name}k": _apply_spearman_brown(form, k) for name, form in single_forms.items()}
