"""Detects that a regression model's errors on new samples no longer match its prediction interval."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from foodqc.stats.intervals import PREDICTION_COVERAGE, compute_t_margin

WINDOW_SIZE = 20
MIN_SAMPLE_COUNT = 5
_SIGNIFICANCE_LEVEL = 0.01


@dataclass(frozen=True)
class Drift:
    sample_count: int
    mae: float
    bias: float
    coverage: float
    """The fraction of the samples whose prediction interval contains the true value."""
    reason: str
    """Why the model should be retrained, or "" if there is no evidence of drift."""


def detect_drift(errors: np.ndarray, interval_half_width: float) -> Drift | None:
    """Test the latest `WINDOW_SIZE` of `errors` (estimate minus true value, oldest first) for bias and low coverage.

    A bias counts only if it is significant and exceeds half of `interval_half_width`. Returns None if there are fewer
    than `MIN_SAMPLE_COUNT` errors.
    """
    recent_errors = errors[-WINDOW_SIZE:]
    sample_count = len(recent_errors)
    if sample_count < MIN_SAMPLE_COUNT:
        return None
    bias = float(recent_errors.mean())
    standard_error = float(recent_errors.std(ddof=1) / np.sqrt(sample_count))
    bias_margin = compute_t_margin(standard_error, sample_count - 1, confidence=1 - _SIGNIFICANCE_LEVEL)
    covered_count = int((np.abs(recent_errors) <= interval_half_width + 1e-9).sum())
    reason = ""
    if abs(bias) > max(interval_half_width / 2, bias_margin):
        direction = "high" if bias > 0 else "low"
        reason = f"its estimates of the last {sample_count} samples are {abs(bias):.2g} too {direction} on average"
    elif special.bdtr(covered_count, sample_count, PREDICTION_COVERAGE) < _SIGNIFICANCE_LEVEL:
        reason = f"only {covered_count} of the last {sample_count} samples fell inside its {PREDICTION_COVERAGE:.0%} interval"
    return Drift(sample_count, float(np.abs(recent_errors).mean()), bias, covered_count / sample_count, reason)
