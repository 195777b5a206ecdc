"""The coefficient of variation, as a measure of how even a product is."""

from collections.abc import Sequence
from statistics import fmean, stdev


def compute_cv_pct(values: Sequence[float]) -> float | None:
    """Return the sample SD as a percentage of the mean, or None for fewer than 2 values or a mean that is not positive."""
    if len(values) < 2 or not fmean(values) > 0:
        return None
    return 100 * stdev(values) / fmean(values)
