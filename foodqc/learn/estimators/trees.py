"""Tree ensembles, stored as plain arrays so that no library upgrade changes their predictions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeRegressor


@register_serializable("trees")
@dataclass
class TreeEnsemble:
    """A sum of regression trees, with the nodes of all trees concatenated."""

    stored_fields: ClassVar[StoredFields] = (
        StoredField("root_indices", format_1_key="roots"),
        StoredField("child_indices", format_1_key="children"),
        StoredField("feature_indices", format_1_key="feature"),
        StoredField("thresholds", format_1_key="threshold"),
        StoredField("node_values", format_1_key="value"),
        StoredField("intercept"),
    )

    root_indices: np.ndarray
    child_indices: np.ndarray
    """2 × nodes: the left and the right child. A leaf is its own child."""
    feature_indices: np.ndarray
    thresholds: np.ndarray
    node_values: np.ndarray
    intercept: float

    @classmethod
    def from_sklearn(cls, estimators: "Iterable[DecisionTreeRegressor]", weight: float, intercept: float = 0) -> Self:
        """Convert fitted scikit-learn trees, multiplying the output of each by `weight`."""
        trees = [estimator.tree_ for estimator in estimators]
        root_indices = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        child_indices = []
        for tree, root_index in zip(trees, root_indices, strict=True):
            children = np.stack([tree.children_left, tree.children_right])
            child_indices.append(np.where(children < 0, np.arange(tree.node_count), children) + root_index)
        return cls(
            root_indices,
            np.hstack(child_indices),
            np.maximum(np.concatenate([tree.feature for tree in trees]), 0),
            np.concatenate([tree.threshold for tree in trees]),
            weight * np.concatenate([tree.value.ravel() for tree in trees]),
            intercept,
        )

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return one prediction for each row of `features`."""
        rows = features.astype(np.float32)
        nodes = np.tile(self.root_indices, (len(features), 1))
        while (self.child_indices[0, nodes] != nodes).any():
            goes_right = np.take_along_axis(rows, self.feature_indices[nodes], axis=1) > self.thresholds[nodes]
            nodes = self.child_indices[goes_right.astype(int), nodes]
        return self.intercept + self.node_values[nodes].sum(axis=1)
