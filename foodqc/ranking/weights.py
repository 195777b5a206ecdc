"""Fitting of criterion weights, and the sensitivity of ranks to them. `utilities` is products × criteria, 0 to 1."""

from dataclasses import dataclass

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.stats.correlation import compute_ranks, compute_spearman_rho

MIN_FIT_PRODUCT_COUNT = 4
PERTURBATION_COUNT = 1000
_SHRINKAGE = 0.3
"""The ridge penalty toward equal weights, relative to the mean sum of squares of a criterion over the products."""


@dataclass(frozen=True)
class WeightFit:
    """Fitted weights that sum to 1, and Spearman correlations of the resulting scores with the target."""

    weights: np.ndarray
    leave_one_out_rho: float | None
    """With each product scored by weights that were fitted without it."""
    equal_weights_rho: float | None


def _solve_weights(utilities: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Solve non-negative least squares with shrinkage toward equal weights, and normalize the weights to sum to 1."""
    from scipy.optimize import nnls

    criterion_count = utilities.shape[1]
    centred = utilities - utilities.mean(axis=0)
    penalty = np.sqrt(_SHRINKAGE * (centred**2).sum() / criterion_count) * (
        np.eye(criterion_count) - 1 / criterion_count
    )
    response = np.concatenate([target - target.mean(), np.zeros(criterion_count)])
    weights = nnls(np.vstack([centred, penalty]), response)[0]
    if weights.sum() > 1e-12:
        return weights / weights.sum()
    return np.full(criterion_count, 1 / criterion_count)


def fit_weights(utilities: np.ndarray, target: np.ndarray) -> WeightFit:
    """Fit weights so that the weighted score follows `target`, which has one value per product."""
    if len(target) < MIN_FIT_PRODUCT_COUNT:
        raise FoodQCError(
            f"Fitting weights needs {MIN_FIT_PRODUCT_COUNT} or more products with every criterion and the target; "
            f"got {len(target)}."
        )
    held_out_scores = [
        utilities[index] @ _solve_weights(np.delete(utilities, index, 0), np.delete(target, index))
        for index in range(len(target))
    ]
    return WeightFit(
        weights=_solve_weights(utilities, target),
        leave_one_out_rho=compute_spearman_rho(np.array(held_out_scores), target),
        equal_weights_rho=compute_spearman_rho(utilities.mean(axis=1), target),
    )


def compute_integer_ranks(scores: np.ndarray) -> np.ndarray:
    """Rank along the last axis, from 1 for the highest score. Tied scores share their mean rank, rounded down."""
    return np.floor(compute_ranks(-scores)).astype(int)


def compute_weight_sensitivity(utilities: np.ndarray, weights: np.ndarray, seed: int = 0) -> np.ndarray:
    """Return perturbations × products: the ranks after multiplying each weight by a log-uniform factor in [½, 2]."""
    factors = 2 ** np.random.default_rng(seed).uniform(-1, 1, (PERTURBATION_COUNT, len(weights)))
    return compute_integer_ranks((factors * weights) @ utilities.T)
