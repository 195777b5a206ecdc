"""Pearson and Spearman correlation."""

import numpy as np

TIE_TOLERANCE = 1e-9
"""Values that differ by no more than this have the same rank."""
_MIN_PAIR_COUNT = 3


def compute_pearson_r(first: np.ndarray, second: np.ndarray) -> float | None:
    """Return Pearson's r over the indices at which neither vector is NaN.

    The result is None if fewer than 3 pairs remain or either vector is constant over them.
    """
    is_complete = ~(np.isnan(first) | np.isnan(second))
    x = first[is_complete]
    y = second[is_complete]
    if len(x) < _MIN_PAIR_COUNT or min(np.ptp(x), np.ptp(y)) < 1e-12:
        return None
    x = x - x.mean()
    y = y - y.mean()
    return float(x @ y / np.sqrt((x @ x) * (y @ y)))


def compute_ranks(values: np.ndarray) -> np.ndarray:
    """Return ranks along the last axis, from 1 for the smallest value. Tied values share their mean rank."""
    differences = values[..., :, None] - values[..., None, :]
    smaller_counts = (differences > TIE_TOLERANCE).sum(axis=-1)
    tie_counts = (np.abs(differences) <= TIE_TOLERANCE).sum(axis=-1)
    return smaller_counts + (tie_counts + 1) / 2


def compute_spearman_rho(first: np.ndarray, second: np.ndarray) -> float | None:
    """Return Spearman's rank correlation of two vectors without NaN, or None where Pearson's r is undefined."""
    return compute_pearson_r(compute_ranks(first), compute_ranks(second))
