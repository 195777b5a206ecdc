"""Folds, kernel ridge regression, metrics, intervals and evaluation records."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn_metrics
from sklearn.kernel_ridge import KernelRidge

from foodqc.learn.estimators.kernels import fit_ridge
from foodqc.learn.evaluation.regression import (
    compute_interval_half_width,
    compute_rater_error,
    compute_regression_metrics,
)
from foodqc.learn.evaluation.schemas import EvaluationGrade, EvaluationSummary
from foodqc.learn.evaluation.splits import assign_folds


@given(st.lists(st.integers(1, 9), min_size=5, max_size=40), st.integers(0, 99))
def test_assign_folds_keeps_samples_whole_and_balances_their_counts(sample_sizes, seed):
    sample_indices = np.repeat(np.arange(len(sample_sizes)), sample_sizes)
    folds = assign_folds(sample_indices, np.random.default_rng(seed).random(len(sample_indices)), 5, seed)
    assert all(len(set(folds[sample_indices == index])) == 1 for index in range(len(sample_sizes)))
    assert np.ptp([len(set(sample_indices[folds == fold])) for fold in range(5)]) <= 1


def test_ridge_held_out_predictions_match_refitting_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(40, 5))
    sample_indices = rng.integers(0, 12, 40)
    values = features[:, 0] + rng.normal(0, 0.5, 40)
    model, held_out_predictions = fit_ridge(features, values, sample_indices)
    rows = model.scaler.transform(features)
    targets = values - values.mean()
    penalty = np.median((values - model.predict(features)) / model.weights)
    for sample_index in set(sample_indices):
        test_mask = sample_indices == sample_index
        reference = KernelRidge(alpha=penalty, kernel="rbf", gamma=model.gamma)
        expected = reference.fit(rows[~test_mask], targets[~test_mask]).predict(rows[test_mask]) + values.mean()
        np.testing.assert_allclose(held_out_predictions[test_mask], expected, atol=2e-3)


def test_ridge_with_more_rows_than_landmarks_learns_sine():
    features = np.random.default_rng(0).normal(size=(1200, 3))
    model = fit_ridge(features[:1000], np.sin(features[:1000, 0]), np.arange(1000)).model
    assert np.abs(model.predict(features[1000:]) - np.sin(features[1000:, 0])).mean() < 0.02


def test_regression_metrics_match_scikit_learn():
    true_values, predictions = np.random.default_rng(0).normal(size=(2, 30))
    metrics = compute_regression_metrics(true_values, predictions)
    assert metrics.mae == pytest.approx(sklearn_metrics.mean_absolute_error(true_values, predictions))
    assert metrics.rmse == pytest.approx(sklearn_metrics.root_mean_squared_error(true_values, predictions))


def test_regression_metrics_match_known_answer():
    metrics = compute_regression_metrics(np.array([1.0, 2.0, 3.0]), np.array([1.0, 3.0, 5.0]))
    assert dict(metrics) == pytest.approx(
        {
            "mae": 1,
            "rmse": (5 / 3) ** 0.5,
            "mse": 5 / 3,
            "mape": 100 * (1 / 2 + 2 / 3) / 3,
            "bias": 1,
            "r": 1,
            "r2": -1.5,
            "slope": 2,
            "intercept": -1,
            "slope_through_origin": 22 / 14,
            "within_half": 1 / 3,
            "within_one": 2 / 3,
        }
    )


def test_regression_metrics_for_all_zero_targets_leave_undefined_ones_none():
    metrics = compute_regression_metrics(np.zeros(3), np.array([1.0, 3.0, 5.0]))
    undefined_names = {name for name, value in metrics if value is None}
    assert undefined_names == {"mape", "r", "r2", "slope", "intercept", "slope_through_origin"}


def test_rater_error_ignores_inputs_with_one_rating():
    assert compute_rater_error([[1, 3], [5], [2, 2, 5]]) == pytest.approx((2 + 2) / 2)


def test_conformal_interval_covers_90_percent_of_new_errors():
    errors = np.random.default_rng(0).standard_t(4, (3000, 40))
    is_covered = [abs(row[0]) <= compute_interval_half_width(row[1:], np.arange(39)) for row in errors]
    assert np.mean(is_covered) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(
    ("verdict", "expected_grade"),
    [
        ("Weak: no better than guessing", EvaluationGrade.WEAK),
        ("Weak: not tested", EvaluationGrade.WEAK),
        ("Usable for drafts and screening", EvaluationGrade.USABLE),
        ("As good as an expert", EvaluationGrade.STRONG),
        ("Sorts reliably", EvaluationGrade.STRONG),
    ],
)
def test_evaluation_stored_without_grade_derives_it_from_verdict(verdict, expected_grade):
    stored = {"images": 12, "samples": 10, "verdict": verdict, "metrics": {"mae": 1.0}, "baseline": {"mae": 2.0}}
    evaluation = EvaluationSummary.model_validate(stored)
    assert evaluation.grade is expected_grade
    assert evaluation.to_json_object() == stored | {"grade": expected_grade}


def test_evaluation_stored_with_grade_ignores_verdict():
    stored = {"images": 12, "samples": 10, "verdict": "Good", "grade": "weak", "metrics": {}, "baseline": {}}
    assert EvaluationSummary.model_validate(stored).is_weak
