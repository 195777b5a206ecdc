"""Feature standardization."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable


@register_serializable("scaler")
@dataclass
class FeatureScaler:
    """Centres features, and scales them so that the mean squared norm of a row is 1."""

    stored_fields: ClassVar[StoredFields] = (StoredField("mean"), StoredField("scale"))

    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> Self:
        """Fit to a rows × features matrix. A constant feature is scaled by its magnitude."""
        mean = features.mean(axis=0, dtype=np.float64)
        std = features.std(axis=0, dtype=np.float64)
        is_varying = std > 1e-6 * (1 + np.abs(mean))
        return cls(mean, np.where(is_varying, std, 1 + np.abs(mean)) * np.sqrt(max(is_varying.sum(), 1)))

    def transform(self, features: np.ndarray) -> np.ndarray:
        """Return `features` standardized along the last axis."""
        return (features - self.mean) / self.scale
