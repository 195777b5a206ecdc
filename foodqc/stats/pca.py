"""Principal component analysis of small tables with missing values."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class PrincipalComponents:
    """The components of a table, in order of decreasing variance."""

    eigenvalues: np.ndarray
    scores: np.ndarray
    """Rows × components."""
    loadings: np.ndarray
    """Columns × components. Each component has unit length, and its entry of largest magnitude is positive."""
    correlations: np.ndarray
    """Columns × components; 0 for a constant column."""

    @property
    def explained_pct(self) -> np.ndarray:
        return 100 * self.eigenvalues / (self.eigenvalues.sum() or 1)


def compute_pca(table: np.ndarray, standardize: bool = False) -> PrincipalComponents:
    """Decompose `table`, which has two or more rows. NaN is imputed with its column's mean.

    With `standardize`, the analysis uses the correlation matrix instead of the covariance matrix.
    """
    value_counts = (~np.isnan(table)).sum(axis=0)
    centred = np.nan_to_num(table - np.nansum(table, axis=0) / np.maximum(value_counts, 1))
    column_sds = centred.std(axis=0, ddof=1)
    standardized = centred / np.where(column_sds > 1e-12, column_sds, np.inf)
    left, singular_values, right = np.linalg.svd(standardized if standardize else centred, full_matrices=False)
    signs = np.sign(right[np.arange(len(right)), np.abs(right).argmax(axis=1)])
    left = left * signs
    degrees_of_freedom = len(table) - 1
    return PrincipalComponents(
        eigenvalues=singular_values**2 / degrees_of_freedom,
        scores=left * singular_values,
        loadings=right.T * signs,
        correlations=standardized.T @ left / np.sqrt(degrees_of_freedom),
    )
