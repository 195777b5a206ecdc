"""The data of the Tucker-1, Manhattan and eggshell plots of assessor agreement."""

from dataclasses import dataclass

import numpy as np

from foodqc.sensory.scores import PanelScores
from foodqc.stats.pca import compute_pca


@dataclass(frozen=True)
class Tucker1:
    """The first two components of a PCA of products × (attribute and assessor)."""

    explained_pct: np.ndarray
    correlations: np.ndarray
    """Attributes × assessors × components."""


@dataclass(frozen=True)
class Eggshell:
    """Each assessor's cumulative ranks along the panel's consensus order."""

    consensus_order: np.ndarray
    """Product indices, from the lowest rank sum to the highest."""
    curves: np.ndarray
    """Products × assessors. Ranks are centred, so perfect agreement gives the deepest curve."""


def compute_tucker1(scores: PanelScores) -> Tucker1:
    """Run a PCA with one row per product and one column per combination of attribute and assessor."""
    attribute_count, product_count, assessor_count = scores.cell_means.shape
    components = compute_pca(scores.cell_means.transpose(1, 0, 2).reshape(product_count, -1))
    correlations = components.correlations[:, :2].reshape(attribute_count, assessor_count, -1)
    return Tucker1(components.explained_pct[:2], correlations)


def compute_manhattan(scores: PanelScores, attribute_index: int, max_components: int = 5) -> np.ndarray:
    """Return assessors × components: the cumulative fraction of the attribute's variance in each assessor's PCA."""
    fractions = []
    for assessor_table in scores.cell_means.transpose(2, 1, 0):
        correlations = compute_pca(assessor_table).correlations[attribute_index, :max_components]
        fractions.append(np.cumsum(correlations**2))
    return np.stack(fractions)


def compute_eggshell(cell_means: np.ndarray) -> Eggshell:
    """Compute the curves from products × assessors `cell_means`. An assessor with an empty cell gets a NaN curve."""
    smaller_counts = (cell_means[:, None] > cell_means[None]).sum(axis=1)
    tie_counts = (cell_means[:, None] == cell_means[None]).sum(axis=1)
    ranks = np.where(np.isnan(cell_means).any(axis=0), np.nan, smaller_counts + (tie_counts + 1) / 2)
    consensus_order = np.argsort(np.nansum(ranks, axis=1), kind="stable")
    mean_rank = (len(cell_means) + 1) / 2
    return Eggshell(consensus_order, np.cumsum(ranks[consensus_order] - mean_rank, axis=0))
