"""ANOVA of products with assessors as a random effect."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field
from scipy import special

from foodqc.schema import Schema
from foodqc.sensory.scores import Observations
from foodqc.stats.anova import AnovaResult, compute_cell_means, compute_mean_square


class InteractionTest(Schema):
    """The F test of the assessor × product interaction against the variance between replicates."""

    f_statistic: float = Field(alias="F")
    p_value: float = Field(alias="p")
    df_effect: int = Field(alias="df")
    df_error: int
    ms_error: float


@dataclass(frozen=True)
class _AdditiveFit:
    product_effects: np.ndarray
    assessor_effects: np.ndarray
    covariance: np.ndarray
    """Of `product_effects`, in units of the error variance."""
    rank: int
    """The number of estimable product contrasts."""


def _fit_additive_model(cell_means: np.ndarray, weights: np.ndarray) -> _AdditiveFit:
    """Fit product + assessor by weighted least squares. Both arrays are products × assessors; empty cells weigh 0."""
    values = np.nan_to_num(cell_means)
    column_fractions = weights / np.maximum(weights.sum(axis=0), 1)
    information = np.diag(weights.sum(axis=1)) - column_fractions @ weights.T
    eigenvalues, eigenvectors = np.linalg.eigh(information)
    is_estimable = eigenvalues > 1e-9
    covariance = (eigenvectors[:, is_estimable] / eigenvalues[is_estimable]) @ eigenvectors[:, is_estimable].T
    assessor_means = (column_fractions * values).sum(axis=0)
    product_effects = covariance @ (weights * (values - assessor_means)).sum(axis=1)
    assessor_effects = (column_fractions * (values - product_effects[:, None])).sum(axis=0)
    return _AdditiveFit(product_effects, assessor_effects, covariance, int(is_estimable.sum()))


def run_mixed_anova(cell_means: np.ndarray) -> AnovaResult:
    """Test products against the assessor × product interaction.

    `cell_means` is products × assessors, with NaN for an empty cell. If there are empty cells, the result's means are
    least-squares means, adjusted for which assessors scored each product.
    """
    is_present = ~np.isnan(cell_means)
    fit = _fit_additive_model(cell_means, is_present.astype(float))
    is_scored = is_present.any(axis=1)
    assessor_count = int(is_present.any(axis=0).sum())
    effects = fit.product_effects[:, None]
    residuals = cell_means - effects - fit.assessor_effects
    explained = effects - (is_present * effects).sum(axis=0) / np.maximum(is_present.sum(axis=0), 1)
    df_effect = int(is_scored.sum()) - 1
    if fit.rank == df_effect:
        df_error = int(is_present.sum()) - assessor_count - fit.rank
        means = fit.product_effects + fit.assessor_effects.sum() / max(assessor_count, 1)
    else:
        # The design is disconnected: groups of assessors with no product in common cannot be compared.
        df_error = 0
        means = np.nansum(cell_means, axis=1) / np.maximum(is_present.sum(axis=1), 1)
    return AnovaResult(
        means=np.where(is_scored, means, np.nan),
        covariance=fit.covariance,
        ms_effect=compute_mean_square(explained[is_present], df_effect, cell_means[is_present]),
        ms_error=compute_mean_square(residuals[is_present], df_error, cell_means[is_present]),
        df_effect=df_effect,
        df_error=df_error,
    )


def run_interaction_test(observations: Observations, cell_means: np.ndarray) -> InteractionTest | None:
    """Test whether assessors disagree about the products. Return None if there is no variance between replicates.

    `cell_means` holds the products × assessors means of `observations`.
    """
    products = observations.product_indices
    assessors = observations.assessor_indices
    values = observations.values
    counts = np.bincount(products * cell_means.shape[1] + assessors, minlength=cell_means.size).reshape(
        cell_means.shape
    )
    fit = _fit_additive_model(cell_means, counts.astype(float))
    nonempty_cell_count = int((counts > 0).sum())
    df_effect = nonempty_cell_count - fit.rank - int(counts.any(axis=0).sum())
    df_error = len(values) - nonempty_cell_count
    fitted_values = cell_means[products, assessors]
    ms_error = compute_mean_square(values - fitted_values, df_error, values)
    if df_effect <= 0 or not ms_error:
        return None
    interactions = fitted_values - fit.product_effects[products] - fit.assessor_effects[assessors]
    f_statistic = compute_mean_square(interactions, df_effect, values) / ms_error
    return InteractionTest(
        f_statistic=f_statistic,
        p_value=float(special.fdtrc(df_effect, df_error, f_statistic)),
        df_effect=df_effect,
        df_error=df_error,
        ms_error=ms_error,
    )


def _build_balanced_array(observations: Observations) -> np.ndarray | None:
    """Return products × assessors × sessions, or None unless each has 2 or more levels and each cell one score."""
    if not len(observations.values):
        return None
    factors = (observations.product_indices, observations.assessor_indices, observations.replicate_indices)
    products, assessors, sessions = (np.unique(factor, return_inverse=True)[1] for factor in factors)
    shape = [int(factor.max()) + 1 for factor in (products, assessors, sessions)]
    product_count, assessor_count, session_count = shape
    array = compute_cell_means(
        products * assessor_count + assessors,
        sessions,
        observations.values,
        (product_count * assessor_count, session_count),
    )
    if min(shape) < 2 or len(observations.values) != array.size or np.isnan(array).any():
        return None
    return array.reshape(shape)


def add_session_variance(anova: AnovaResult, observations: Observations) -> AnovaResult | None:
    """Add the product × session interaction to the error of `anova`, with Satterthwaite's degrees of freedom.

    Each replicate counts as a session. Return None unless every assessor scored every product once in each of two
    or more sessions.
    """
    array = _build_balanced_array(observations)
    if array is None:
        return None
    product_count, assessor_count, session_count = array.shape
    array = array - array.mean(axis=0)
    array = array - array.mean(axis=2, keepdims=True)
    session_effects = array.mean(axis=1, keepdims=True)
    df_session = (product_count - 1) * (session_count - 1)
    df_residual = df_session * (assessor_count - 1)
    # Dividing by `session_count` puts both mean squares on the scale of cell means, as `anova.ms_error` is.
    ms_session = assessor_count * (session_effects**2).sum() / df_session / session_count
    ms_residual = ((array - session_effects) ** 2).sum() / df_residual / session_count
    if ms_session <= ms_residual:
        return anova
    ms_error = anova.ms_error + ms_session - ms_residual
    df_error = ms_error**2 / (
        anova.ms_error**2 / anova.df_error + ms_session**2 / df_session + ms_residual**2 / df_residual
    )
    return replace(anova, ms_error=float(ms_error), df_error=max(1.0, float(df_error)))
