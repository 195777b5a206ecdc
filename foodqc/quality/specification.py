"""Compares values and their intervals with specification limits."""

from enum import StrEnum

import numpy as np

_TOLERANCE = 1e-9


class Verdict(StrEnum):
    """The result of a comparison with a limit, in order of increasing severity."""

    PASS = "pass"
    REVIEW = "check"
    FAIL = "fail"

    @property
    def display_name(self) -> str:
        return self.name.capitalize()

    @property
    def severity(self) -> int:
        return list(Verdict).index(self)


def evaluate_intervals(
    low: np.ndarray, high: np.ndarray, is_flagged: np.ndarray, minimum: float | None, maximum: float | None
) -> list[Verdict]:
    """Return the verdict of each interval from `low` to `high`. The three arrays have the shape (n,).

    An interval passes if it lies within the inclusive limits, and fails if it lies wholly outside them. It needs review
    if it crosses a limit, or if `is_flagged` is set. A limit of None is absent.
    """
    lower_limit = -np.inf if minimum is None else minimum - _TOLERANCE
    upper_limit = np.inf if maximum is None else maximum + _TOLERANCE
    is_outside = (high < lower_limit) | (low > upper_limit)
    crosses_limit = (low < lower_limit) | (high > upper_limit)
    verdicts = [Verdict.REVIEW, Verdict.FAIL, Verdict.REVIEW, Verdict.PASS]
    indices = np.select([is_flagged, is_outside, crosses_limit], [0, 1, 2], default=3)
    return [verdicts[index] for index in indices.tolist()]
