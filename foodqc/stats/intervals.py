"""Significance and coverage levels, and Student's t intervals."""

from typing import overload

import numpy as np

SIGNIFICANCE_LEVEL = 0.05
PREDICTION_COVERAGE = 0.9
"""The fraction of true values that a model's prediction intervals are calibrated to contain."""


@overload
def compute_t_margin(standard_error: float, degrees_of_freedom: float, confidence: float = 0.95) -> float: ...


@overload
def compute_t_margin(
    standard_error: np.ndarray, degrees_of_freedom: np.ndarray | float, confidence: float = 0.95
) -> np.ndarray: ...


def compute_t_margin(
    standard_error: np.ndarray | float, degrees_of_freedom: np.ndarray | float, confidence: float = 0.95
) -> np.ndarray | float:
    """Return the half-width of the two-sided Student's t interval, in the unit of `standard_error`.

    The result is NaN where `degrees_of_freedom` is NaN or not positive.
    """
    # Imported here so that modules that need only the constants above do not load SciPy.
    from scipy import special

    margin = standard_error * special.stdtrit(degrees_of_freedom, (1 + confidence) / 2)
    return margin if np.ndim(margin) else float(margin)
