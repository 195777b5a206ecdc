"""Cross-validation of a regressor by sample, and the final fit on all samples."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import Regressor
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.image_quality import EXPOSURE_EXTRACTOR, ImageQualityCheck
from foodqc.learn.estimators.novelty import CovarianceNoveltyDetector, NeighbourNoveltyDetector
from foodqc.learn.evaluation.regression import (
    RegressionEvaluation,
    choose_verdict,
    compute_error_metrics,
    compute_interval_half_width,
    compute_regression_metrics,
    compute_skill,
)
from foodqc.learn.evaluation.splits import assign_folds, index_samples
from foodqc.learn.tasks.regression.model import Bounds, Estimate, RegressionModel

FOLD_COUNT = 5
MIN_SAMPLE_COUNT = 10
"""With fewer samples, not even the largest held-out error bounds 90% of new errors."""
_MIN_RELIABLE_SAMPLE_COUNT = 30
_MIN_CURVE_SAMPLE_COUNT = 8
_CURVE_FRACTIONS = (0.25, 0.5)
_TRAINING_FOLD_FRACTION = (FOLD_COUNT - 1) / FOLD_COUNT


@dataclass
class CrossValidationResult:
    """For each input, its fold and the predictions of models that were not trained on its sample."""

    folds: np.ndarray
    predictions: np.ndarray
    baseline_predictions: np.ndarray
    """The mean value of the training folds."""
    component_predictions: dict[str, np.ndarray]
    importance: dict[str, float]
    """The permutation importance of each input attribute, averaged over the folds by their size."""


@dataclass
class RegressionTrainingResult:
    """The final model, each input's fold and cross-validated estimate, and the evaluation."""

    model: RegressionModel
    folds: np.ndarray
    held_out_estimates: list[Estimate]
    evaluation: RegressionEvaluation


def validate_training_set(sample_count: int, values: np.ndarray) -> None:
    """Raise `FoodQCError` if there are too few samples or `values` is constant."""
    if sample_count < MIN_SAMPLE_COUNT:
        raise FoodQCError(
            f"Training needs at least {MIN_SAMPLE_COUNT} samples with a value to learn, and there are {sample_count}. "
            "Photos of one sample count once."
        )
    if np.ptp(values) == 0:
        raise FoodQCError(f"Every sample has the same value ({values[0]:g}), so there is nothing to learn.")


def cross_validate(
    method: Regressor,
    inputs: Sequence[ModelInput],
    values: np.ndarray,
    context: RunContext,
    bounds: Bounds = (None, None),
    training_fraction: float = 1,
) -> CrossValidationResult:
    """Fit a copy of `method` for each fold, on a random `training_fraction` of the other folds' samples.

    Every method gets the same folds for the same data and seed. Predictions are clipped to `bounds`.
    """
    sample_indices = index_samples(inputs)
    folds = assign_folds(sample_indices, values, FOLD_COUNT, context.seed)
    sample_priorities = np.random.default_rng(context.seed).random(sample_indices.max() + 1)
    result = CrossValidationResult(
        folds=folds,
        predictions=np.zeros(len(inputs)),
        baseline_predictions=np.zeros(len(inputs)),
        component_predictions=defaultdict(lambda: np.zeros(len(inputs))),
        importance=defaultdict(float),
    )
    for fold in range(FOLD_COUNT):
        fold_context = context.create_subcontext(fold / FOLD_COUNT, (fold + 1) / FOLD_COUNT)
        fold_context.report_progress(0, f"Testing on held-out samples, fold {fold + 1} of {FOLD_COUNT}")
        test_mask = folds == fold
        max_priority = np.quantile(sample_priorities[np.unique(sample_indices[~test_mask])], training_fraction)
        training_mask = ~test_mask & (sample_priorities[sample_indices] <= max_priority)
        regressor = copy(method).fit(list(compress(inputs, training_mask)), values[training_mask], fold_context)
        test_inputs = list(compress(inputs, test_mask))
        result.predictions[test_mask] = np.clip(regressor.predict(test_inputs, fold_context), *bounds)
        if not np.isfinite(result.predictions[test_mask]).all():
            raise FoodQCError(
                f"Training {method.name} diverged: its estimates in fold {fold + 1} are not finite. Try another method."
            )
        result.baseline_predictions[test_mask] = values[training_mask].mean()
        for name, predictions in regressor.predict_components(test_inputs, fold_context).items():
            result.component_predictions[name][test_mask] = np.clip(predictions, *bounds)
        for name, importance in regressor.compute_importance(test_inputs, values[test_mask], fold_context).items():
            result.importance[name] += importance * test_mask.mean()
    return result


def train_regressor(
    method: Regressor,
    inputs: Sequence[ModelInput],
    values: np.ndarray,
    context: RunContext,
    bounds: Bounds = (None, None),
    rater_error: float | None = None,
) -> RegressionTrainingResult:
    """Cross-validate `method`, then fit a copy of it on all inputs.

    `rater_error` is the raters' own mean absolute error, where there are repeated ratings. The verdict compares with it.
    """
    sample_indices = index_samples(inputs)
    sample_count = len(set(sample_indices))
    validate_training_set(sample_count, values)
    _add_sample_notes(inputs, sample_count, context)
    context = replace(context, prefetch_extractors=(EXPOSURE_EXTRACTOR,))
    preparation_end = 0.75 if method.fits_quickly else 0.25
    method.prepare_inputs(inputs, context.create_subcontext(0, preparation_end))

    validation = cross_validate(method, inputs, values, context.create_subcontext(preparation_end, 0.9), bounds)
    errors = validation.predictions - values
    metrics = compute_regression_metrics(values, validation.predictions)
    learning_curve = _compute_learning_curve(
        method, inputs, values, context.create_subcontext(0.9, 0.9), bounds, metrics.mae
    )

    context.report_progress(0.9, "Fitting the final model")
    interval_half_width = compute_interval_half_width(errors, sample_indices)
    model = _fit_final_model(method, inputs, values, context, bounds, interval_half_width)

    skill = compute_skill(errors, validation.baseline_predictions - values, sample_indices)
    verdict = choose_verdict(skill, metrics.mae, rater_error)
    evaluation = RegressionEvaluation(
        image_count=len({model_input.file.sha256 for model_input in inputs}),
        sample_count=sample_count,
        verdict=verdict.sentence,
        grade=verdict.grade,
        notes=context.notes,
        fold_count=FOLD_COUNT,
        metrics=metrics,
        baseline=compute_regression_metrics(values, validation.baseline_predictions).model_copy(update={"r": None}),
        rater_error=rater_error,
        skill=skill,
        interval_half_width=interval_half_width,
        target_range=model.target_range,
        component_metrics={
            name: compute_regression_metrics(values, predictions)
            for name, predictions in validation.component_predictions.items()
        },
        importance=validation.importance,
        learning_curve=learning_curve,
    )
    return RegressionTrainingResult(model, validation.folds, model.add_intervals(validation.predictions), evaluation)


def _add_sample_notes(inputs: Sequence[ModelInput], sample_count: int, context: RunContext) -> None:
    unassigned_count = sum(not model_input.sample for model_input in inputs)
    if unassigned_count:
        context.add_note(
            f"{unassigned_count} of {len(inputs)} photos have no sample, so each counts as its own. "
            "If some show the same specimen, the error here is too low."
        )
    if sample_count < _MIN_RELIABLE_SAMPLE_COUNT:
        context.add_note(f"With only {sample_count} samples, the error and the interval are themselves rough.")


def _compute_learning_curve(
    method: Regressor,
    inputs: Sequence[ModelInput],
    values: np.ndarray,
    context: RunContext,
    bounds: Bounds,
    full_mae: float,
) -> list[tuple[int, float]]:
    """Return (training sample count, MAE) points that end with `full_mae`, or none for a slow method or a small set."""
    if not method.fits_quickly:
        return []
    sample_count = len(set(index_samples(inputs)))
    points = []
    for fraction in _CURVE_FRACTIONS:
        if fraction * sample_count >= _MIN_CURVE_SAMPLE_COUNT:
            predictions = cross_validate(method, inputs, values, context, bounds, fraction).predictions
            mae = compute_error_metrics(values, predictions).mae
            points.append((round(fraction * sample_count * _TRAINING_FOLD_FRACTION), mae))
    return [*points, (round(sample_count * _TRAINING_FOLD_FRACTION), full_mae)] if points else []


def _fit_final_model(
    method: Regressor,
    inputs: Sequence[ModelInput],
    values: np.ndarray,
    context: RunContext,
    bounds: Bounds,
    interval_half_width: float,
) -> RegressionModel:
    regressor = copy(method).fit(inputs, values, context.create_subcontext(0.9, 1))
    final_context = context.create_subcontext(1, 1)
    sample_indices = index_samples(inputs)
    uses_readings = bool(method.input_attributes)
    detector_class = CovarianceNoveltyDetector if uses_readings else NeighbourNoveltyDetector
    matrices = regressor.extract_features(inputs, final_context)
    return RegressionModel(
        regressor=regressor,
        interval_half_width=interval_half_width,
        novelty_detectors=[detector_class.fit(features, sample_indices) for features in matrices],
        white_level=context.white_level,
        bounds=bounds,
        target_range=(float(values.min()), float(values.max())),
        quality_check=None if uses_readings else ImageQualityCheck.fit(inputs, final_context, detect_novelty=False),
    )
