"""Metrics of a classifier, and the comparison of two that were cross-validated on the same folds.

The web server imports this module, so scikit-learn is imported only by the functions that workers call.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from foodqc.learn.evaluation.schemas import Evaluation
from foodqc.schema import Schema
from foodqc.stats.paired import compute_sd_ratio, run_corrected_resampled_t_test

FOLD_COUNT = 5
REPEAT_COUNT = 3


class ClassMetrics(Schema):
    """The metrics of one class. A metric is 0 where its denominator is zero."""

    precision: float
    recall: float
    f1: float


class ClassificationMetrics(Schema):
    """`precision`, `recall` and `f1` are macro averages over the classes that were annotated or predicted."""

    accuracy: float
    precision: float
    recall: float
    f1: float
    labels: dict[str, ClassMetrics]


class ClassificationEvaluation(Evaluation):
    """The evaluation of a classification model, by repeated cross-validation."""

    region_count: int = Field(alias="regions")
    metrics: ClassificationMetrics
    baseline: ClassificationMetrics
    """The metrics of always predicting the most frequent class."""
    classes: list[str]
    confusion: list[list[int]]
    """The confusion matrix of the first repeat."""
    fold_f1: list[float]
    """The macro F1 of each fold of each repeat."""
    test: ClassificationMetrics | None = Field(default=None, exclude_if=lambda metrics: metrics is None)
    """The metrics on the study's test images, if it has any."""


@dataclass(frozen=True)
class FoldComparison:
    """The mean difference between two methods' scores, with its 95% confidence interval."""

    difference: float
    low: float
    high: float
    p_value: float | None
    sd_ratio: float | None


def compute_confusion_matrix(
    true_labels: np.ndarray, predicted_labels: np.ndarray, classes: Sequence[str]
) -> np.ndarray:
    """Return counts with a row for each true class and a column for each predicted one. Other labels are ignored."""
    from sklearn.metrics import confusion_matrix

    if not np.isin(true_labels, classes).any():
        return np.zeros((len(classes), len(classes)), int)
    return confusion_matrix(true_labels, predicted_labels, labels=classes)


def compute_classification_metrics(matrix: np.ndarray, classes: Sequence[str]) -> ClassificationMetrics:
    """Return the metrics of a confusion `matrix` over `classes`. It must have at least one count."""
    from sklearn.metrics import accuracy_score, precision_recall_fscore_support

    # Each cell is passed as one observation, weighted by its count.
    true_indices, predicted_indices = np.indices(matrix.shape).reshape(2, -1)
    counts = matrix.ravel()
    precisions, recalls, f1_scores, _ = precision_recall_fscore_support(
        true_indices, predicted_indices, average=None, sample_weight=counts, zero_division=0
    )
    is_present = matrix.sum(axis=0) + matrix.sum(axis=1) > 0
    return ClassificationMetrics(
        accuracy=accuracy_score(true_indices, predicted_indices, sample_weight=counts),
        precision=precisions[is_present].mean(),
        recall=recalls[is_present].mean(),
        f1=f1_scores[is_present].mean(),
        labels={
            label: ClassMetrics(precision=precision, recall=recall, f1=f1)
            for label, precision, recall, f1 in zip(classes, precisions, recalls, f1_scores, strict=True)
        },
    )


def compare_fold_scores(first: Sequence[float], second: Sequence[float]) -> FoldComparison:
    """Compare two methods' `fold_f1`, as `first` minus `second`, by Nadeau and Bengio's corrected t-test."""
    differences = np.subtract(first, second)
    result = run_corrected_resampled_t_test(differences, len(differences) / REPEAT_COUNT)
    return FoldComparison(result.mean, result.low, result.high, result.p_value, compute_sd_ratio(first, second))
