"""Radial basis function regressors, stored as plain arrays so that no library upgrade changes their predictions."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from foodqc.learn.estimators.scaling import FeatureScaler
from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable

_MAX_LANDMARK_COUNT = 800
_MAX_TUNING_ROW_COUNT = 1500
"""Tuning time is quadratic in the row count, and a large set tunes as well on a subset."""


def compute_squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the squared Euclidean distance between every row of `first` and every row of `second`."""
    first = first.astype(np.float64, copy=False)
    second = second.astype(np.float64, copy=False)
    return np.maximum((first * first).sum(axis=1)[:, None] + (second * second).sum(axis=1) - 2 * first @ second.T, 0)


@register_serializable("kernel-model")
@dataclass
class KernelModel:
    """A weighted sum of Gaussian kernels centred on `support_vectors`, in standardized feature space."""

    stored_fields: ClassVar[StoredFields] = (
        StoredField("scaler"),
        StoredField("support_vectors", format_1_key="support"),
        StoredField("weights"),
        StoredField("intercept"),
        StoredField("gamma"),
    )

    scaler: FeatureScaler
    support_vectors: np.ndarray
    weights: np.ndarray
    intercept: float
    gamma: float

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return one prediction for each row of `features`."""
        distances = compute_squared_distances(self.scaler.transform(features), self.support_vectors)
        return np.exp(-self.gamma * distances) @ self.weights + self.intercept


def _tune_svr(rows: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> tuple[float, float]:
    """Return the gamma and the C with the lowest cross-validated absolute error."""
    from sklearn.svm import SVR

    distances = compute_squared_distances(rows, rows)
    errors = {}
    for gamma in 2.0 ** np.arange(-6, 3, 2):
        kernel = np.exp(-gamma * distances)
        for cost in 2.0 ** np.arange(-1, 8, 2):
            errors[gamma, cost] = 0.0
            for fold in np.unique(folds):
                validation_mask = folds == fold
                training_mask = ~validation_mask
                svr = SVR(kernel="precomputed", C=cost)
                svr.fit(kernel[training_mask][:, training_mask], targets[training_mask])
                predictions = svr.predict(kernel[validation_mask][:, training_mask])
                errors[gamma, cost] += np.abs(predictions - targets[validation_mask]).sum()
    return min(errors, key=errors.__getitem__)


def fit_svr(features: np.ndarray, values: np.ndarray, folds: np.ndarray) -> KernelModel:
    """Fit support vector regression, with C and gamma tuned on `folds`, which gives each row's fold."""
    from sklearn.svm import SVR

    scaler = FeatureScaler.fit(features)
    rows = scaler.transform(features)
    target_mean = values.mean()
    target_std = values.std() or 1.0
    targets = (values - target_mean) / target_std
    subset = np.random.default_rng(0).permutation(len(rows))[:_MAX_TUNING_ROW_COUNT]
    gamma, cost = _tune_svr(rows[subset], targets[subset], folds[subset])
    svr = SVR(gamma=gamma, C=cost).fit(rows, targets)
    intercept = float(target_mean + target_std * svr.intercept_[0])
    return KernelModel(scaler, svr.support_vectors_, target_std * svr.dual_coef_[0], intercept, float(gamma))


class RidgeFit(NamedTuple):
    """A kernel ridge model, and each training row's prediction with its whole sample left out."""

    model: KernelModel
    held_out_predictions: np.ndarray


def fit_ridge(features: np.ndarray, values: np.ndarray, sample_indices: np.ndarray) -> RidgeFit:
    """Fit kernel ridge regression, with gamma and the penalty tuned by leave-one-sample-out error.

    That error has a closed form, so the whole grid costs one eigendecomposition for each gamma. Large sets use a random
    subset of their rows as landmarks (the Nyström approximation).
    """
    scaler = FeatureScaler.fit(features)
    rows = scaler.transform(features)
    target_mean = float(values.mean())
    landmark_indices = np.sort(np.random.default_rng(0).permutation(len(rows))[:_MAX_LANDMARK_COUNT])
    support_vectors = rows[landmark_indices].astype(np.float32)
    distances = compute_squared_distances(rows, support_vectors)
    row_groups = _group_rows_by_sample_size(sample_indices)
    best_fit = None
    best_error = np.inf
    for gamma in (0.03, 0.25, 1.0):
        basis, eigenvalues, weight_map = _decompose_kernel(np.exp(-gamma * distances), landmark_indices)
        projected_targets = basis.T @ (values - target_mean)
        for penalty in gamma * 4.0 ** np.arange(-4, 5):
            shrinkage = eigenvalues / (eigenvalues + penalty)
            coefficients = shrinkage * projected_targets
            residuals = values - target_mean - basis @ coefficients
            for group in row_groups:
                leverage = (basis[group] * shrinkage) @ basis[group].transpose(0, 2, 1)
                solution = np.linalg.solve(np.eye(group.shape[1]) - leverage, residuals[group][..., None])
                residuals[group] = solution[..., 0]
            error = float(np.abs(residuals).mean())
            if best_fit is None or error < best_error:
                model = KernelModel(scaler, support_vectors, weight_map @ coefficients, target_mean, gamma)
                best_fit = RidgeFit(model, values - residuals)
                best_error = error
    assert best_fit is not None
    return best_fit


def _group_rows_by_sample_size(sample_indices: np.ndarray) -> list[np.ndarray]:
    """Return a samples × size matrix of row indices for each distinct sample size."""
    order = np.argsort(sample_indices, kind="stable")
    sizes = np.bincount(sample_indices)[sample_indices[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]


def _decompose_kernel(kernel: np.ndarray, landmark_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Decompose a rows × landmarks kernel.

    Return an orthonormal basis of the fitted values, its eigenvalues, and the matrix that maps coefficients in that
    basis to kernel weights.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(kernel[landmark_indices])
    is_retained = eigenvalues > 1e-6
    eigenvalues = eigenvalues[is_retained]
    eigenvectors = eigenvectors[:, is_retained]
    if len(landmark_indices) == len(kernel):
        return eigenvectors, eigenvalues, eigenvectors / eigenvalues
    whitening = eigenvectors / np.sqrt(eigenvalues)
    whitened_kernel = kernel @ whitening
    eigenvalues, rotation = np.linalg.eigh(whitened_kernel.T @ whitened_kernel)
    rotation = rotation / np.sqrt(eigenvalues)
    return whitened_kernel @ rotation, eigenvalues, whitening @ rotation
