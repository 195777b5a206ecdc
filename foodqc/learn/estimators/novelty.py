"""Detectors of feature vectors that are out of the training distribution."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from foodqc.learn.estimators.kernels import compute_squared_distances
from foodqc.learn.estimators.scaling import FeatureScaler
from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable

_MAX_REFERENCE_COUNT = 1000
_MAX_FOLD_COUNT = 20
_DISTANCE_TOLERANCE = 1e-6


def _compute_threshold(held_out_distances: np.ndarray) -> float:
    return float(1.1 * np.quantile(held_out_distances, 0.97, method="higher"))


@register_serializable("novelty")
@dataclass
class NeighbourNoveltyDetector:
    """Flags rows that are farther from their nearest training row than training samples are from each other."""

    stored_fields: ClassVar[StoredFields] = (
        StoredField("scaler"),
        StoredField("references"),
        StoredField("threshold", format_1_key="limit"),
    )

    scaler: FeatureScaler
    references: np.ndarray
    """Standardized training rows."""
    threshold: float

    @classmethod
    def fit(cls, features: np.ndarray, sample_indices: np.ndarray) -> Self:
        """Fit to a rows × features matrix. Distances within a sample do not count towards the threshold."""
        scaler = FeatureScaler.fit(features)
        subset = np.random.default_rng(0).permutation(len(features))[:_MAX_REFERENCE_COUNT]
        references = scaler.transform(features[subset])
        distances = compute_squared_distances(references, references)
        distances[sample_indices[subset, None] == sample_indices[subset]] = np.inf
        nearest_distances = np.sqrt(distances.min(axis=1))
        threshold = _compute_threshold(nearest_distances[np.isfinite(nearest_distances)])
        return cls(scaler, references.astype(np.float32), threshold)

    def detect_outliers(self, features: np.ndarray) -> np.ndarray:
        """Return a boolean for each row of `features`."""
        distances = compute_squared_distances(self.scaler.transform(features), self.references)
        return np.sqrt(distances.min(axis=1)) > self.threshold + _DISTANCE_TOLERANCE


@register_serializable("covariance-novelty")
@dataclass
class CovarianceNoveltyDetector:
    """Flags rows by their Mahalanobis distance. It suits a few columns of readings, and stores no training row."""

    stored_fields: ClassVar[StoredFields] = (
        StoredField("scaler"),
        StoredField("precision"),
        StoredField("threshold", format_1_key="limit"),
    )

    scaler: FeatureScaler
    precision: np.ndarray
    threshold: float = np.inf

    @classmethod
    def fit(cls, features: np.ndarray, sample_indices: np.ndarray) -> Self:
        """Fit to a rows × features matrix. The threshold comes from the distances of held-out samples."""
        folds = sample_indices % _MAX_FOLD_COUNT
        distances = [
            cls._fit_covariance(features[folds != fold]).compute_distances(features[folds == fold])
            for fold in np.unique(folds)
        ]
        return replace(cls._fit_covariance(features), threshold=_compute_threshold(np.concatenate(distances)))

    @classmethod
    def _fit_covariance(cls, features: np.ndarray) -> Self:
        scaler = FeatureScaler.fit(features)
        rows = scaler.transform(features)
        # The ridge keeps the matrix invertible when readings are constant or collinear.
        return cls(scaler, np.linalg.inv(rows.T @ rows / len(rows) + 1e-3 * np.eye(rows.shape[1])))

    def compute_distances(self, features: np.ndarray) -> np.ndarray:
        """Return the Mahalanobis distance of each row of `features` from the training mean."""
        rows = self.scaler.transform(features)
        return np.sqrt((rows @ self.precision * rows).sum(axis=1))

    def detect_outliers(self, features: np.ndarray) -> np.ndarray:
        """Return a boolean for each row of `features`."""
        return self.compute_distances(features) > self.threshold + _DISTANCE_TOLERANCE


type NoveltyDetector = NeighbourNoveltyDetector | CovarianceNoveltyDetector
