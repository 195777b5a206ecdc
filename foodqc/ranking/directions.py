"""Which values of a criterion are better: `higher`, `lower`, or those nearer a `target`."""

import numpy as np


def compute_utility(values: np.ndarray, direction: str, target: float | None) -> np.ndarray:
    """Transform `values` so that larger is better. Direction `target` without a `target` value acts as `higher`."""
    if direction == "target" and target is not None:
        return -np.abs(values - target)
    return -values if direction == "lower" else values
