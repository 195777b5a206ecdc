"""Training a classifier, and evaluating it by repeated cross-validation grouped by sample."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import compress

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import Classifier
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.classification.labelled_rows import list_classes
from foodqc.learn.evaluation.classification import (
    FOLD_COUNT,
    REPEAT_COUNT,
    ClassificationEvaluation,
    ClassificationMetrics,
    compute_classification_metrics,
    compute_confusion_matrix,
)
from foodqc.learn.evaluation.schemas import EvaluationGrade
from foodqc.learn.evaluation.splits import assign_folds, index_samples
from foodqc.learn.tasks.classification.model import ClassificationModel
from foodqc.regions.labels import UNCLASSIFIED_LABEL

MIN_SAMPLES_PER_CLASS = 3


@dataclass
class ClassificationTrainingResult:
    """The result of `train_classifier`."""

    model: ClassificationModel
    folds: np.ndarray
    held_out_labels: np.ndarray
    """`folds` and `held_out_labels` are each input's fold and predicted class in the first repeat."""
    evaluation: ClassificationEvaluation


@dataclass
class _Repeat:
    """One cross-validation. Each list has a confusion matrix for each fold."""

    folds: np.ndarray
    predicted_labels: np.ndarray
    matrices: list[np.ndarray]
    baseline_matrices: list[np.ndarray]


def check_classifier_trainable(samples_by_class: Mapping[str, Collection[Hashable]]) -> None:
    """Raise `FoodQCError` unless there are two classes, and each occurs in enough distinct samples."""
    if len(samples_by_class) < 2:
        raise FoodQCError(
            f"Classification needs regions of at least two labels other than “{UNCLASSIFIED_LABEL}”, "
            f"and there are {len(samples_by_class)}. Classify some regions first."
        )
    rarest_class = _find_rarest_class(samples_by_class)
    sample_count = len(samples_by_class[rarest_class])
    if sample_count < MIN_SAMPLES_PER_CLASS:
        raise FoodQCError(
            f"Each label must occur in at least {MIN_SAMPLES_PER_CLASS} samples, "
            f"and “{rarest_class}” occurs in {sample_count}."
        )


def train_classifier(
    method: Classifier, inputs: Sequence[ModelInput], labels: Sequence[str], context: RunContext
) -> ClassificationTrainingResult:
    """Cross-validate copies of `method`, then fit one to all `inputs`.

    The regions of one image must be consecutive in `inputs`. A blank label marks an unclassified region.
    """
    label_array = np.array(labels)
    sample_indices = index_samples(inputs)
    classes = list_classes(labels)
    samples_by_class = {label: set(sample_indices[label_array == label]) for label in classes}
    check_classifier_trainable(samples_by_class)

    has_rarest_class = np.bincount(sample_indices, label_array == _find_rarest_class(samples_by_class)) > 0
    repeats = []
    for repeat_index in range(REPEAT_COUNT):
        # Stratifying on these keys distributes the rarest class over the folds, in a new order for each repeat.
        sort_keys = np.random.default_rng([context.seed, repeat_index]).random(len(has_rarest_class)) + has_rarest_class
        folds = assign_folds(sample_indices, sort_keys[sample_indices], FOLD_COUNT, context.seed + repeat_index)
        repeats.append(_cross_validate(method, inputs, label_array, folds, repeat_index, context))
    classifier = copy(method).fit(inputs, labels, context.create_subcontext(0.95, 1))

    matrices = [matrix for repeat in repeats for matrix in repeat.matrices]
    baseline_matrices = [matrix for repeat in repeats for matrix in repeat.baseline_matrices]
    metrics = compute_classification_metrics(np.sum(matrices, axis=0), classes)
    baseline = compute_classification_metrics(np.sum(baseline_matrices, axis=0), classes)
    grade, verdict = _grade_classifier(metrics, baseline)
    evaluation = ClassificationEvaluation(
        image_count=len({model_input.file.sha256 for model_input in inputs}),
        sample_count=len(set(sample_indices)),
        region_count=int((label_array != "").sum()),
        metrics=metrics,
        baseline=baseline,
        classes=classes,
        confusion=np.sum(repeats[0].matrices, axis=0).tolist(),
        fold_f1=[compute_classification_metrics(matrix, classes).f1 for matrix in matrices if matrix.any()],
        verdict=verdict,
        grade=grade,
        notes=context.notes,
    )
    model = ClassificationModel(classifier, context.white_level)
    return ClassificationTrainingResult(model, repeats[0].folds, repeats[0].predicted_labels, evaluation)


def _find_rarest_class(samples_by_class: Mapping[str, Collection[Hashable]]) -> str:
    return min(samples_by_class, key=lambda label: len(samples_by_class[label]))


def _cross_validate(
    method: Classifier,
    inputs: Sequence[ModelInput],
    labels: np.ndarray,
    folds: np.ndarray,
    repeat_index: int,
    context: RunContext,
) -> _Repeat:
    classes = list_classes(labels.tolist())
    repeat = _Repeat(folds, np.empty_like(labels), matrices=[], baseline_matrices=[])
    fold_ids = np.unique(folds)
    for fold in fold_ids:
        progress = float(repeat_index * len(fold_ids) + fold) / (FOLD_COUNT * REPEAT_COUNT + 1)
        fold_context = context.create_subcontext(progress, progress)
        fold_context.report_progress(
            0, f"Testing on held-out samples: repeat {repeat_index + 1} of {REPEAT_COUNT}, fold {fold + 1}"
        )
        test_mask = folds == fold
        training_labels = labels[~test_mask].tolist()
        if len(list_classes(training_labels)) < 2:
            raise FoodQCError("Some labels occur in too few samples to be tested. Classify the regions of more photos.")
        classifier = copy(method).fit(list(compress(inputs, ~test_mask)), training_labels, fold_context)
        probabilities = classifier.predict_probabilities(list(compress(inputs, test_mask)), fold_context)
        predicted_labels = np.array(classifier.classes_)[probabilities.argmax(axis=1)]
        baseline_labels = np.full(test_mask.sum(), max(classes, key=training_labels.count))

        repeat.predicted_labels[test_mask] = predicted_labels
        repeat.matrices.append(compute_confusion_matrix(labels[test_mask], predicted_labels, classes))
        repeat.baseline_matrices.append(compute_confusion_matrix(labels[test_mask], baseline_labels, classes))
    return repeat


def _grade_classifier(metrics: ClassificationMetrics, baseline: ClassificationMetrics) -> tuple[EvaluationGrade, str]:
    """Return the grade and the verdict that is displayed for it."""
    if metrics.f1 < 0.7 or metrics.accuracy <= baseline.accuracy:
        return EvaluationGrade.WEAK, "Weak: check every class"
    if metrics.f1 < 0.9:
        return EvaluationGrade.USABLE, "Usable for screening"
    return EvaluationGrade.STRONG, "Sorts reliably"
