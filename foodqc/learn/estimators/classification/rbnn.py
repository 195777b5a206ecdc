"""The plant tissue paper's radial basis network: a probabilistic neural network on four shape features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foodqc.learn.contracts import Classifier
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.classification.labelled_rows import list_classes, sample_labelled_indices
from foodqc.learn.estimators.kernels import compute_squared_distances
from foodqc.learn.estimators.scaling import FeatureScaler
from foodqc.learn.evaluation.splits import index_samples
from foodqc.learn.features.regions import compute_shape_features, extract_region_features
from foodqc.learn.registry import register_method
from foodqc.learn.stored_schema import StoredField

_CANDIDATE_BANDWIDTHS = 2.0 ** np.arange(-6, 0.1, 0.5)
_MAX_PATTERNS = 6000
_MAX_TUNING_PATTERNS = 800
_PREDICTION_BATCH_SIZE = 1000


@register_method
@dataclass
class RadialBasisClassifier(Classifier):
    """Each training row is a pattern that votes for its class, weighted by a Gaussian kernel of its distance."""

    name = "rbnn"
    display_name = "Radial basis network"
    summary = "The plant tissue paper's network on perimeter, minor axis, roundness and area."
    stored_fields = (
        StoredField("classes_"),
        StoredField("scaler_"),
        StoredField("one_hot_labels_", format_1_key="members_"),
        StoredField("patterns_"),
        StoredField("bandwidth_", format_1_key="spread_"),
    )

    def fit(self, inputs: Sequence[ModelInput], labels: Sequence[str], context: RunContext) -> Self:
        self.classes_ = list_classes(labels)
        indices = sample_labelled_indices(labels, _MAX_PATTERNS, context.seed)
        features = extract_region_features(inputs, compute_shape_features, context)[indices]
        self.scaler_ = FeatureScaler.fit(features)
        self.one_hot_labels_ = (np.array(labels)[indices, None] == self.classes_).astype(np.float32)
        self.patterns_ = self.scaler_.transform(features)
        self.bandwidth_ = self._tune_bandwidth(index_samples(inputs)[indices])
        return self

    def predict_probabilities(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        features = self.scaler_.transform(extract_region_features(inputs, compute_shape_features, context))
        probabilities = []
        for batch in np.array_split(features, len(inputs) // _PREDICTION_BATCH_SIZE + 1):
            squared_distances = compute_squared_distances(batch, self.patterns_)
            probabilities.append(self._compute_probabilities(squared_distances, self.bandwidth_))
        return np.vstack(probabilities)

    def _tune_bandwidth(self, sample_indices: np.ndarray) -> float:
        """Return the most accurate bandwidth when each pattern's sample is left out, or with one sample, the pattern."""
        queries = slice(_MAX_TUNING_PATTERNS)
        squared_distances = compute_squared_distances(self.patterns_[queries], self.patterns_).astype(np.float32)
        groups = sample_indices if len(set(sample_indices)) > 1 else np.arange(len(sample_indices))
        squared_distances[groups[queries, None] == groups] = np.inf
        true_classes = self.one_hot_labels_[queries].argmax(axis=1)

        def compute_accuracy(bandwidth: float) -> float:
            return (self._compute_probabilities(squared_distances, bandwidth).argmax(axis=1) == true_classes).mean()

        return float(max(_CANDIDATE_BANDWIDTHS, key=compute_accuracy))

    def _compute_probabilities(self, squared_distances: np.ndarray, bandwidth: float) -> np.ndarray:
        """Return rows × classes. The exponents are relative to the nearest pattern's, so that they cannot underflow."""
        exponents = (squared_distances - squared_distances.min(axis=1, keepdims=True)) / float(bandwidth) ** 2
        votes = np.exp2(-np.minimum(exponents, 60)) @ self.one_hot_labels_
        return votes / votes.sum(axis=1, keepdims=True)
