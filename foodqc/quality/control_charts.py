"""The Shewhart individuals chart, with the Western Electric rules and a trend rule."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BASELINE_POINT_COUNT = 20
MIN_POINT_COUNT = 8
_D2 = 1.128
"""The expected range of two standard normal values, which converts a mean moving range to σ."""


class RunRule(NamedTuple):
    """Signals if `min_count` of `window_size` consecutive points are over `sigma_count` σ from the centre, on one side."""

    name: str
    sigma_count: int
    min_count: int
    window_size: int


WESTERN_ELECTRIC_RULES = (
    RunRule("Beyond a control limit", sigma_count=3, min_count=1, window_size=1),
    RunRule("Two of three beyond 2σ", sigma_count=2, min_count=2, window_size=3),
    RunRule("Four of five beyond 1σ", sigma_count=1, min_count=4, window_size=5),
    RunRule("Eight in a row on one side", sigma_count=0, min_count=8, window_size=8),
)
"""In order of decreasing severity."""
TREND_RULE_NAME = "Six in a row rising or falling"
_TREND_STEP_COUNT = 5


@dataclass(frozen=True)
class ControlChart:
    centre: float
    sigma: float
    signals: dict[int, str]
    """By the index of a point, the name of the most severe rule that the point completes."""


def _count_in_trailing_window(mask: np.ndarray, window_size: int) -> np.ndarray:
    return sliding_window_view(np.pad(mask, (window_size - 1, 0)), window_size).sum(axis=1)


def compute_individuals_chart(values: np.ndarray) -> ControlChart | None:
    """Return the chart of `values`, which are in time order, or None if there are fewer than `MIN_POINT_COUNT`.

    The centre and σ come from the mean and mean moving range of the first `BASELINE_POINT_COUNT` values, so that later
    values cannot move the limits.
    """
    if len(values) < MIN_POINT_COUNT:
        return None
    baseline = values[:BASELINE_POINT_COUNT]
    centre = float(baseline.mean())
    sigma = float(np.abs(np.diff(baseline)).mean() / _D2)
    signals: dict[int, str] = {}
    steps = np.diff(values, prepend=values[0])
    for sign in (1, -1):
        completes_trend = _count_in_trailing_window(sign * steps > 0, _TREND_STEP_COUNT) == _TREND_STEP_COUNT
        signals |= dict.fromkeys(np.flatnonzero(completes_trend).tolist(), TREND_RULE_NAME)
    for rule in reversed(WESTERN_ELECTRIC_RULES):
        for sign in (1, -1):
            is_beyond = sign * (values - centre) > rule.sigma_count * sigma + 1e-9 * abs(centre)
            completes_rule = is_beyond & (_count_in_trailing_window(is_beyond, rule.window_size) >= rule.min_count)
            signals |= dict.fromkeys(np.flatnonzero(completes_rule).tolist(), rule.name)
    return ControlChart(centre, sigma, signals)
