"""Metrics, prediction intervals and verdicts of regression models. A metric that is undefined for the data is None."""

from collections.abc import Sequence
from enum import Enum

import numpy as np
from pydantic import Field

from foodqc.learn.evaluation.schemas import Evaluation, EvaluationGrade
from foodqc.schema import Schema
from foodqc.stats.intervals import PREDICTION_COVERAGE

_MIN_USABLE_SKILL = 0.33
_BOOTSTRAP_RESAMPLE_COUNT = 1000


class ErrorMetrics(Schema):
    """The metrics that pages compute for subsets of the predictions, in the unit of the target."""

    mae: float
    rmse: float
    bias: float
    r: float | None
    within_half: float
    within_one: float
    """The fractions of predictions whose absolute error is at most 0.5 and at most 1."""


class RegressionMetrics(ErrorMetrics):
    """All metrics of a regression. The slopes and the intercept regress the predictions on the true values."""

    mse: float
    mape: float | None
    """In percent."""
    r2: float | None
    slope: float | None
    intercept: float | None
    slope_through_origin: float | None


class HoldoutMetrics(RegressionMetrics):
    """The metrics on the images that are marked as test images."""

    image_count: int = Field(alias="images")


class Skill(Schema):
    """The fraction of the baseline's absolute error that a model removes, with its 95% confidence interval."""

    value: float
    low: float
    high: float


class RegressionVerdict(Enum):
    """The conclusion of an evaluation, as a sentence and a grade."""

    EXPERT = "As good as an expert", EvaluationGrade.STRONG
    SCREENING = "Usable for screening", EvaluationGrade.USABLE
    LOW_SKILL = "Weak: only a little better than guessing", EvaluationGrade.WEAK
    NO_SKILL = "Weak: no better than guessing", EvaluationGrade.WEAK

    def __init__(self, sentence: str, grade: EvaluationGrade) -> None:
        self.sentence = sentence
        self.grade = grade


class RegressionEvaluation(Evaluation):
    """The result of cross-validating a regressor by sample."""

    fold_count: int = Field(alias="folds")
    metrics: RegressionMetrics
    baseline: RegressionMetrics
    """The metrics of predicting the mean of the training folds."""
    rater_error: float | None
    skill: Skill
    interval_half_width: float
    target_range: tuple[float, float] = Field(alias="range")
    component_metrics: dict[str, RegressionMetrics] = Field(alias="parts")
    importance: dict[str, float]
    """The permutation importance of each input attribute."""
    learning_curve: list[tuple[int, float]]
    """Pairs of a training sample count and a mean absolute error."""
    test: HoldoutMetrics | None = Field(default=None, exclude_if=lambda metrics: metrics is None)


def compute_error_metrics(true_values: np.ndarray, predictions: np.ndarray) -> ErrorMetrics:
    """Return the metrics that a web process may compute, since they need no scikit-learn."""
    errors = predictions - true_values
    has_variance = np.ptp(true_values) > 0 and np.ptp(predictions) > 0
    return ErrorMetrics(
        mae=np.abs(errors).mean(),
        rmse=np.sqrt((errors**2).mean()),
        bias=errors.mean(),
        r=np.corrcoef(true_values, predictions)[0, 1] if has_variance else None,
        within_half=(np.abs(errors) <= 0.5).mean(),
        within_one=(np.abs(errors) <= 1).mean(),
    )


def compute_regression_metrics(true_values: np.ndarray, predictions: np.ndarray) -> RegressionMetrics:
    """Return all metrics. This imports scikit-learn, so a web process must call `compute_error_metrics` instead."""
    from sklearn import metrics

    r2 = slope = intercept = None
    if np.ptp(true_values) > 0:
        r2 = metrics.r2_score(true_values, predictions)
        slope = np.cov(true_values, predictions, ddof=0)[0, 1] / true_values.var()
        intercept = predictions.mean() - slope * true_values.mean()
    return RegressionMetrics(
        **dict(compute_error_metrics(true_values, predictions)),
        mse=metrics.mean_squared_error(true_values, predictions),
        mape=100 * metrics.mean_absolute_percentage_error(true_values, predictions) if true_values.all() else None,
        r2=r2,
        slope=slope,
        intercept=intercept,
        slope_through_origin=true_values @ predictions / (true_values @ true_values) if true_values.any() else None,
    )


def compute_holdout_metrics(true_values: np.ndarray, predictions: np.ndarray, image_count: int) -> HoldoutMetrics:
    """Return the metrics of `predictions` for `image_count` test images, each of which may have several regions."""
    return HoldoutMetrics(**dict(compute_regression_metrics(true_values, predictions)), image_count=image_count)


def compute_rater_error(ratings: Sequence[Sequence[float]]) -> float | None:
    """Return the mean absolute difference between one rating of an input and the mean of its other ratings."""
    errors = []
    for input_ratings in ratings:
        if len(input_ratings) > 1:
            values = np.asarray(input_ratings, float)
            leave_one_out_means = (values.sum() - values) / (len(values) - 1)
            errors.append(np.abs(values - leave_one_out_means).mean())
    return float(np.mean(errors)) if errors else None


def compute_interval_half_width(errors: np.ndarray, sample_indices: np.ndarray) -> float:
    """Return the conformal bound on held-out `errors`. Each sample has the same weight, whatever its input count."""
    sample_sizes = np.bincount(sample_indices)
    order = np.argsort(np.abs(errors))
    cumulative_weights = np.cumsum(1 / sample_sizes[sample_indices[order]])
    rank = int(np.searchsorted(cumulative_weights, PREDICTION_COVERAGE * (len(sample_sizes) + 1) - 1e-9))
    return float(np.abs(errors[order[min(rank, len(order) - 1)]]))


def compute_skill(errors: np.ndarray, baseline_errors: np.ndarray, sample_indices: np.ndarray) -> Skill:
    """Return the skill, with an interval from bootstrapping whole samples."""
    totals = np.stack([np.bincount(sample_indices, np.abs(values)) for values in (errors, baseline_errors)])
    sample_count = totals.shape[1]
    rng = np.random.default_rng(0)
    resampled_totals = np.stack(
        [totals[:, rng.integers(0, sample_count, sample_count)].sum(axis=1) for _ in range(_BOOTSTRAP_RESAMPLE_COUNT)]
    )
    resampled_skills = 1 - resampled_totals[:, 0] / np.maximum(resampled_totals[:, 1], 1e-300)
    low, high = np.quantile(resampled_skills, [0.025, 0.975])
    return Skill(value=1 - totals[0].sum() / totals[1].sum(), low=low, high=high)


def choose_verdict(skill: Skill, mae: float, rater_error: float | None) -> RegressionVerdict:
    """Return the verdict. Skill is tested first, because matching raters who barely beat the baseline means little."""
    if skill.low <= 0:
        return RegressionVerdict.NO_SKILL
    if skill.value < _MIN_USABLE_SKILL:
        return RegressionVerdict.LOW_SKILL
    if rater_error is not None and mae <= rater_error:
        return RegressionVerdict.EXPERT
    return RegressionVerdict.SCREENING
