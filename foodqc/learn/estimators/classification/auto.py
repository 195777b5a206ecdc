"""The default classifier: boosted trees and small networks on shape, colour, position and neighbours."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from foodqc.learn.contracts import Classifier
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.classification.labelled_rows import list_classes, sample_labelled_indices
from foodqc.learn.estimators.dense import DenseNetwork
from foodqc.learn.estimators.scaling import FeatureScaler
from foodqc.learn.estimators.trees import TreeEnsemble
from foodqc.learn.features.regions import compute_contextual_features, extract_region_features
from foodqc.learn.registry import register_method
from foodqc.learn.stored_schema import StoredField

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingClassifier

_MAX_TRAINING_ROWS = 40_000


@register_method
@dataclass
class AutoClassifier(Classifier):
    """One-versus-rest models, each of which averages the logits of boosted trees and a dense network."""

    name = "auto"
    display_name = "Automatic"
    summary = "Learns from each region's shape, colour, position and neighbours. Start here."
    stored_fields = (StoredField("classes_"), StoredField("scaler_"), StoredField("models_"))

    def fit(self, inputs: Sequence[ModelInput], labels: Sequence[str], context: RunContext) -> Self:
        self.classes_ = list_classes(labels)
        indices = sample_labelled_indices(labels, _MAX_TRAINING_ROWS, context.seed)
        features = extract_region_features(inputs, compute_contextual_features, context)[indices]
        self.scaler_ = FeatureScaler.fit(features)
        self.models_: list[tuple[TreeEnsemble, DenseNetwork]] = []
        # Two classes need only one model, for the second class.
        for label in self.classes_[1:] if len(self.classes_) == 2 else self.classes_:
            context.report_progress(0.5, f"Training the classifier for {label}")
            targets = np.array(labels)[indices] == label
            network = _fit_network(self._standardise_features(features), targets, context.seed)
            self.models_.append((_fit_trees(features, targets, context.seed), network))
        return self

    def predict_probabilities(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        from scipy.special import softmax

        features = extract_region_features(inputs, compute_contextual_features, context)
        standardised = self._standardise_features(features)
        logits = [(trees.predict(features) + network.predict(standardised)) / 2 for trees, network in self.models_]
        if len(logits) == 1:
            logits.insert(0, np.zeros(len(features)))
        return softmax(np.column_stack(logits), axis=1)

    def _standardise_features(self, features: np.ndarray) -> np.ndarray:
        return np.clip(self.scaler_.transform(features) * np.sqrt(features.shape[1]), -5, 5).astype(np.float32)


def _fit_trees(features: np.ndarray, targets: np.ndarray, seed: int) -> TreeEnsemble:
    from sklearn.ensemble import HistGradientBoostingClassifier

    booster = HistGradientBoostingClassifier(
        learning_rate=0.07,
        max_iter=200,
        min_samples_leaf=int(np.clip(len(features) // 20, 1, 30)),
        max_features=0.2,
        max_bins=63,
        early_stopping=False,
        random_state=seed,
    )
    return convert_boosted_trees(booster.fit(features, targets))


def _fit_network(features: np.ndarray, targets: np.ndarray, seed: int) -> DenseNetwork:
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(
        (128, 64),
        alpha=0.05,
        batch_size=min(128, len(features)),
        max_iter=max(12, min(200, 60_000 // len(features))),
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore"):  # Stopping before convergence is intentional.
        network.fit(features, targets)
    return DenseNetwork([weights.T for weights in network.coefs_], network.intercepts_)


def convert_boosted_trees(booster: "HistGradientBoostingClassifier") -> TreeEnsemble:
    """Return the decision function of a fitted binary `booster`. scikit-learn has no public API for its trees."""
    trees = [predictors[0].nodes for predictors in booster._predictors]
    node_counts = [len(tree) for tree in trees]
    root_indices = np.cumsum([0, *node_counts[:-1]])
    nodes = np.concatenate(trees)
    child_indices = np.stack([nodes["left"], nodes["right"]]) + np.repeat(root_indices, node_counts)
    return TreeEnsemble(
        root_indices=root_indices,
        child_indices=np.where(nodes["is_leaf"], np.arange(len(nodes)), child_indices),
        feature_indices=nodes["feature_idx"].astype(int),
        thresholds=nodes["num_threshold"],
        node_values=nodes["value"],
        intercept=booster._baseline_prediction.item(),
    )
