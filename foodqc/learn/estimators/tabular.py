"""The ham paper's regressors on a feature table.

Each `fit_*` function takes a rows × features matrix, the target values and each row's fold, and tunes its
hyperparameters on those folds.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Protocol

import numpy as np

from foodqc.learn.estimators.cubist_rules import CubistRows, RuleCommittees
from foodqc.learn.estimators.dense import DenseNetwork
from foodqc.learn.estimators.kernels import fit_svr
from foodqc.learn.estimators.scaling import FeatureScaler
from foodqc.learn.estimators.trees import TreeEnsemble

if TYPE_CHECKING:
    from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

_MAX_TREE_COUNT = 250
_BOOSTING_DEPTHS = (1, 2, 3, 4, 5)
_BOOSTING_STAGE_INTERVAL = 50
_TUNING_FOREST_SIZE = 20


class TabularModel(Protocol):
    """A fitted regressor on a feature table."""

    def predict(self, features: np.ndarray, /) -> np.ndarray: ...


def _compute_candidate_errors(
    features: np.ndarray,
    values: np.ndarray,
    folds: np.ndarray,
    predict_candidates: Callable[[np.ndarray, np.ndarray, np.ndarray], Sequence[object]],
) -> np.ndarray:
    """Return the total cross-validated absolute error of each hyperparameter candidate.

    `predict_candidates` takes training features, training values and validation features. It returns nested sequences
    of predictions, with the validation rows on the last axis.
    """
    fold_errors = []
    for fold in np.unique(folds):
        validation_mask = folds == fold
        predictions = predict_candidates(
            features[~validation_mask], values[~validation_mask], features[validation_mask]
        )
        fold_errors.append(np.abs(np.asarray(predictions) - values[validation_mask]).sum(axis=-1))
    return np.sum(fold_errors, axis=0)


def fit_linear(features: np.ndarray, values: np.ndarray, folds: np.ndarray) -> DenseNetwork:
    """Fit ordinary least squares, which has nothing to tune."""
    scaler = FeatureScaler.fit(features)
    weights = np.linalg.lstsq(scaler.transform(features), values - values.mean(), rcond=1e-6)[0] / scaler.scale
    return DenseNetwork([weights[None]], [np.array([values.mean() - scaler.mean @ weights])])


def _create_boosting_regressor(depth: int, tree_count: int) -> "GradientBoostingRegressor":
    from sklearn.ensemble import GradientBoostingRegressor

    return GradientBoostingRegressor(
        n_estimators=tree_count, max_depth=depth, subsample=0.5, min_samples_leaf=3, random_state=0
    )


def fit_boosting(features: np.ndarray, values: np.ndarray, folds: np.ndarray) -> TreeEnsemble:
    """Fit gradient boosting, tuning the depth and the number of trees."""

    def predict_candidates(rows: np.ndarray, targets: np.ndarray, queries: np.ndarray) -> list[list[np.ndarray]]:
        models = (_create_boosting_regressor(depth, _MAX_TREE_COUNT).fit(rows, targets) for depth in _BOOSTING_DEPTHS)
        stages = slice(_BOOSTING_STAGE_INTERVAL - 1, None, _BOOSTING_STAGE_INTERVAL)
        return [list(model.staged_predict(queries))[stages] for model in models]

    errors = _compute_candidate_errors(features, values, folds, predict_candidates)
    depth_index, stage_index = np.unravel_index(errors.argmin(), errors.shape)
    tree_count = _BOOSTING_STAGE_INTERVAL * (int(stage_index) + 1)
    model = _create_boosting_regressor(_BOOSTING_DEPTHS[depth_index], tree_count).fit(features, values)
    return TreeEnsemble.from_sklearn(model.estimators_[:, 0], model.learning_rate, float(values.mean()))


def _create_forest_regressor(max_features: int, tree_count: int) -> "RandomForestRegressor":
    from sklearn.ensemble import RandomForestRegressor

    return RandomForestRegressor(tree_count, max_features=max_features, min_samples_leaf=2, random_state=0)


def fit_forest(features: np.ndarray, values: np.ndarray, folds: np.ndarray) -> TreeEnsemble:
    """Fit a random forest, tuning the number of features that each split considers."""
    grid = np.unique(np.linspace(2, features.shape[1], 10).round().astype(int)).tolist()

    def predict_candidates(rows: np.ndarray, targets: np.ndarray, queries: np.ndarray) -> list[np.ndarray]:
        models = (_create_forest_regressor(max_features, _TUNING_FOREST_SIZE) for max_features in grid)
        return [model.fit(rows, targets).predict(queries) for model in models]

    errors = _compute_candidate_errors(features, values, folds, predict_candidates)
    model = _create_forest_regressor(grid[errors.argmin()], _MAX_TREE_COUNT).fit(features, values)
    return TreeEnsemble.from_sklearn(model.estimators_, 1 / _MAX_TREE_COUNT)


def _fit_cubist_candidate(
    features: np.ndarray, values: np.ndarray, committee_count: int, neighbour_count: int
) -> RuleCommittees | CubistRows:
    if neighbour_count:
        return CubistRows(features.astype(float), values, committee_count, neighbour_count)
    return RuleCommittees.fit(features, values, committee_count)


def fit_cubist(
    features: np.ndarray, values: np.ndarray, folds: np.ndarray, *, use_neighbours: bool = True
) -> RuleCommittees | CubistRows:
    """Fit Cubist, tuning the number of committees and, with `use_neighbours`, the nearest-neighbour correction."""
    grid = list(product((1, 10, 20), (0, 5, 9) if use_neighbours else (0,)))

    def predict_candidates(rows: np.ndarray, targets: np.ndarray, queries: np.ndarray) -> list[np.ndarray]:
        return [_fit_cubist_candidate(rows, targets, *candidate).predict(queries) for candidate in grid]

    errors = _compute_candidate_errors(features, values, folds, predict_candidates)
    return _fit_cubist_candidate(features, values, *grid[errors.argmin()])


def fit_m5(features: np.ndarray, values: np.ndarray, folds: np.ndarray) -> RuleCommittees:
    """Fit one committee of Cubist, the successor of M5. Python has no maintained implementation of M5."""
    return RuleCommittees.fit(features, values, 1)


TABULAR_REGRESSORS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], TabularModel]] = {
    "linear": fit_linear,
    "svr": fit_svr,
    "m5": fit_m5,
    "cubist": fit_cubist,
    "gbm": fit_boosting,
    "rf": fit_forest,
}
TABULAR_REGRESSOR_NAMES = {
    "linear": "Linear regression",
    "svr": "Support vector regression",
    "m5": "M5 model tree",
    "cubist": "Cubist",
    "gbm": "Gradient boosting",
    "rf": "Random forest",
}
