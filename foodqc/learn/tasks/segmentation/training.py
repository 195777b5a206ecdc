"""Training a segmenter: evaluate it on unseen samples, then continue training on all of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import Segmenter
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.image_quality import ImageQualityCheck
from foodqc.learn.estimators.segmentation.network_segmenter import get_default_minutes
from foodqc.learn.evaluation.schemas import EvaluationGrade
from foodqc.learn.evaluation.segmentation import (
    EvaluationData,
    ImageCounts,
    SegmentationEvaluation,
    compute_segmentation_metrics,
    count_image_matches,
)
from foodqc.learn.evaluation.splits import index_samples, select_validation_mask
from foodqc.learn.tasks.segmentation.model import SegmentationModel
from foodqc.regions.shapes import LabelledGeometry, create_rectangle

MIN_SAMPLE_COUNT = 2
_MAX_EVALUATION_COUNT = 40
"""The limit on held-out samples, or on training images when those must be used for the evaluation."""
_MIN_RELIABLE_SAMPLE_COUNT = 5
# The fractions of the run, in time and in progress, at which each fit ends.
_HELD_OUT_FIT_END = 0.65
_FINAL_FIT_END = 0.95


@dataclass(frozen=True)
class AnnotatedImage:
    """An image in which every object has been annotated."""

    item: ModelInput
    regions: list[LabelledGeometry]
    width: int
    height: int

    def count_matches(self, predicted_regions: Sequence[LabelledGeometry], labels: Sequence[str]) -> ImageCounts:
        """Compare `predicted_regions` with the annotation, for each of `labels`."""
        return count_image_matches(self.regions, predicted_regions, labels, self.width, self.height)


@dataclass(frozen=True)
class ImageTestResult:
    """The prediction for one evaluation image, made before the final fit."""

    image: AnnotatedImage
    predicted_regions: list[LabelledGeometry]
    counts: ImageCounts


@dataclass
class SegmentationTrainingResult:
    """The result of `train_segmenter`."""

    model: SegmentationModel
    test_results: list[ImageTestResult]
    evaluation: SegmentationEvaluation


def check_segmenter_trainable(sample_count: int, annotated_sample_count: int) -> None:
    """Raise `FoodQCError` if there are too few samples. `annotated_sample_count` counts those that have a region."""
    if min(sample_count, annotated_sample_count) < MIN_SAMPLE_COUNT:
        raise FoodQCError(
            f"Training needs submitted outlines of at least {MIN_SAMPLE_COUNT} samples, "
            f"and there are {annotated_sample_count}. Photos of one sample count once."
        )


def train_segmenter(
    method: Segmenter,
    training_images: Sequence[AnnotatedImage],
    test_images: Sequence[AnnotatedImage],
    context: RunContext,
) -> SegmentationTrainingResult:
    """Fit `method` in place and evaluate it.

    Without `test_images`, some samples are held out of a first fit for the evaluation, and a second fit continues on
    all of `training_images`.
    """
    inputs = [image.item for image in training_images]
    sample_indices = index_samples(inputs)
    annotated_samples = set(compress(sample_indices, (image.regions for image in training_images)))
    check_segmenter_trainable(len(set(sample_indices)), len(annotated_samples))
    budget_minutes = context.time_budget_minutes or get_default_minutes(len(training_images))

    def fit_method(images: Sequence[AnnotatedImage], start: float, end: float) -> None:
        fit_context = replace(context.create_subcontext(start, end), time_budget_minutes=budget_minutes * (end - start))
        method.fit([image.item for image in images], [image.regions for image in images], fit_context)

    held_out_mask = np.zeros(len(inputs), bool) if test_images else _select_held_out_mask(training_images, context.seed)
    first_fit_end = _HELD_OUT_FIT_END if held_out_mask.any() else _FINAL_FIT_END
    fit_method(list(compress(training_images, ~held_out_mask)), 0, first_fit_end)

    if test_images:
        tested_on = EvaluationData.TEST
        evaluation_images = list(test_images)
    elif held_out_mask.any():
        tested_on = EvaluationData.HELD_OUT
        evaluation_images = list(compress(training_images, held_out_mask))
    else:
        tested_on = EvaluationData.TRAINING
        evaluation_images = list(training_images[:_MAX_EVALUATION_COUNT])
    labels = sorted({region.label for image in [*training_images, *evaluation_images] for region in image.regions})
    test_results = []
    for image in evaluation_images:
        predicted_regions = method.predict(image.item, context.create_subcontext(first_fit_end, first_fit_end))
        test_results.append(ImageTestResult(image, predicted_regions, image.count_matches(predicted_regions, labels)))

    if held_out_mask.any():
        fit_method(training_images, first_fit_end, _FINAL_FIT_END)
    quality_check = ImageQualityCheck.fit(inputs, context.create_subcontext(_FINAL_FIT_END, 1))
    model = SegmentationModel(method, quality_check, context.white_level)
    evaluation = _build_evaluation(inputs, test_results, labels, tested_on, context)
    return SegmentationTrainingResult(model, test_results, evaluation)


def _select_held_out_mask(images: Sequence[AnnotatedImage], seed: int) -> np.ndarray:
    """Select about a fifth of the samples, leaving at least one sample with each label for training."""
    inputs = [image.item for image in images]
    sample_indices = index_samples(inputs)
    held_out_mask = select_validation_mask(inputs, np.array([-len(image.regions) for image in images]), seed)
    held_out_samples = np.unique(sample_indices[held_out_mask])
    stride = math.ceil(len(held_out_samples) / _MAX_EVALUATION_COUNT)
    held_out_mask &= np.isin(sample_indices, held_out_samples[::stride])

    labels_by_image = [{region.label for region in image.regions} for image in images]
    for label in sorted(set().union(*labels_by_image)):
        has_label = np.array([label in image_labels for image_labels in labels_by_image])
        if not (has_label & ~held_out_mask).any():
            held_out_mask &= sample_indices != sample_indices[has_label][0]
    return held_out_mask


def _build_evaluation(
    training_inputs: Sequence[ModelInput],
    test_results: Sequence[ImageTestResult],
    labels: Sequence[str],
    tested_on: EvaluationData,
    context: RunContext,
) -> SegmentationEvaluation:
    images = [result.image for result in test_results]
    pixel_count = sum(image.width * image.height for image in images)
    metrics = compute_segmentation_metrics([result.counts for result in test_results], pixel_count)
    baseline = compute_segmentation_metrics([_count_baseline_matches(image, labels) for image in images], pixel_count)

    if tested_on is EvaluationData.TRAINING:
        context.add_note(
            "No sample could be held out without losing a label, so these metrics are from training photos and are "
            "optimistic."
        )
    tested_sample_count = len(set(index_samples([image.item for image in images])))
    if tested_sample_count < _MIN_RELIABLE_SAMPLE_COUNT:
        context.add_note(f"The metrics are imprecise: they are based on {tested_sample_count} of the samples.")
    grade, verdict = _grade_segmenter(metrics.iou or 0, baseline.iou or 0, tested_on)
    return SegmentationEvaluation(
        image_count=len(training_inputs),
        sample_count=len(set(index_samples(training_inputs))),
        tested_image_count=len(images),
        tested_on=tested_on,
        metrics=metrics,
        baseline=baseline,
        verdict=verdict,
        grade=grade,
        notes=context.notes,
    )


def _count_baseline_matches(image: AnnotatedImage, labels: Sequence[str]) -> ImageCounts:
    full_image = create_rectangle(0, 0, image.width, image.height)
    return image.count_matches([LabelledGeometry(label, full_image) for label in labels], labels)


def _grade_segmenter(iou: float, baseline_iou: float, tested_on: EvaluationData) -> tuple[EvaluationGrade, str]:
    """Return the grade and the verdict that is displayed for it."""
    if tested_on is EvaluationData.TRAINING:
        return EvaluationGrade.WEAK, "Weak: not tested"
    if iou < 0.5:
        return EvaluationGrade.WEAK, "Weak: check every outline"
    if iou <= baseline_iou:
        return EvaluationGrade.WEAK, "Weak: no better than marking the whole photo"
    if iou < 0.8:
        return EvaluationGrade.USABLE, "Usable for drafts and screening"
    return EvaluationGrade.STRONG, "Close to people's outlines"
