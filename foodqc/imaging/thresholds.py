"""Global thresholds computed from a histogram. Each is the highest level of the darker class."""

import numpy as np

from foodqc.errors import FoodQCError

_MAX_SMOOTHING_ITERATIONS = 10_000
_MAX_VALLEY_TO_PEAK_RATIO = 0.7
_MIN_EXPLAINED_VARIANCE = 0.7


def compute_otsu_threshold(histogram: np.ndarray) -> int:
    """Return the level that maximises the between-class variance, or the middle one when several tie."""
    variances = _compute_between_class_variances(histogram)
    best_levels = np.flatnonzero(variances == variances.max())
    return int(best_levels[len(best_levels) // 2])


def compute_intermodes_threshold(histogram: np.ndarray) -> int:
    """Return the level midway between the two peaks that remain after repeated smoothing (Prewitt and Mendelsohn).

    Smoothing reduces any noisy histogram to two peaks before it reduces it to one. The peaks are therefore accepted
    only if a clear valley separates them and the split explains 70% of the grey-level variance.
    """
    padded = np.pad(histogram.astype(np.float64), 1)
    for _ in range(_MAX_SMOOTHING_ITERATIONS):
        peaks = np.flatnonzero((padded[1:-1] > padded[:-2]) & (padded[1:-1] >= padded[2:]))
        if len(peaks) <= 2:
            break
        padded[1:-1] = (padded[:-2] + padded[1:-1] + padded[2:]) / 3
    if len(peaks) == 2:
        level = int(peaks.sum() // 2)
        smoothed = padded[1:-1]
        total_variance = np.cov(np.arange(len(histogram)), aweights=histogram, ddof=0)
        explained_variance = _compute_between_class_variances(histogram)[level] / total_variance
        has_valley = smoothed[peaks[0] : peaks[1]].min() < _MAX_VALLEY_TO_PEAK_RATIO * smoothed[peaks].min()
        if has_valley and explained_variance >= _MIN_EXPLAINED_VARIANCE:
            return level
    raise FoodQCError(
        "The intermodes threshold needs two peaks in the grey histogram, and this image has one. Use Otsu's threshold."
    )


def _compute_between_class_variances(histogram: np.ndarray) -> np.ndarray:
    """Return the between-class variance of a split after each level."""
    counts = np.cumsum(histogram, dtype=np.float64)
    sums = np.cumsum(histogram * np.arange(len(histogram), dtype=np.float64))
    count_products = counts * (counts[-1] - counts)
    return (sums[-1] * counts / max(counts[-1], 1) - sums) ** 2 / np.where(count_products > 0, count_products, np.inf)
