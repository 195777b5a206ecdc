"""Comparing two versions of a model on the samples that neither was trained on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from foodqc.errors import FoodQCError, InvalidFileError
from foodqc.learn.data import RunContext
from foodqc.learn.evaluation.segmentation import compute_image_iou
from foodqc.learn.inference import InferencePipeline
from foodqc.learn.tasks.classification.model import ClassificationModel
from foodqc.learn.tasks.regression.model import RegressionModel
from foodqc.learn.tasks.segmentation.model import SegmentationModel
from foodqc.learn.tasks.segmentation.training import AnnotatedImage
from foodqc.stats.paired import PairedDifference, run_paired_t_test
from webapp.accounts.models import User
from webapp.jobs.models import Job
from webapp.jobs.services import enqueue_job
from webapp.registry.job_kinds import COMPARE_VERSIONS, VersionComparisonParams, VersionComparisonRow
from webapp.registry.models import ModelVersion
from webapp.registry.selectors.examples import list_labelled_examples
from webapp.registry.selectors.segmentation_dataset import (
    get_training_label_names,
    list_annotation_rows,
    load_annotated_images,
)
from webapp.registry.selectors.versions import load_training_set
from webapp.registry.services.model_files import load_model
from webapp.registry.services.versions import resolve_version_labels
from webapp.studies.models import Image

MIN_SAMPLE_COUNT = 3
DIFFERENCE_TOLERANCE = 1e-9
"""A difference must exceed its margin by this much, so that rounding never separates two identical versions."""


class ExampleKey(NamedTuple):
    image_id: int
    region_id: int | None = None


class ExampleScore(NamedTuple):
    """A version's performance on one image or region."""

    error: float
    output: float
    """The estimate, the IoU or the accuracy, depending on the task."""
    true_value: float | None = None


type ExampleScores = dict[ExampleKey, ExampleScore]


@dataclass(frozen=True)
class VersionComparison:
    sample_count: int
    mean_errors: tuple[float, float]
    difference: PairedDifference
    """The second version's error minus the first's, paired by sample."""
    better_version: ModelVersion | None
    """None if the difference is not significant."""
    rows: list[VersionComparisonRow]


def start_version_comparison(first: ModelVersion, second: ModelVersion, user: User) -> Job:
    if first == second or first.model_id != second.model_id:
        raise FoodQCError(f"Choose two different versions of one model; got {first} and {second}.")
    params = VersionComparisonParams(first_version_id=first.pk, second_version_id=second.pk)
    return enqueue_job(first.model.study, user, COMPARE_VERSIONS, f"Compare {first} with v{second.number}", params)


def _score_estimates(
    version: ModelVersion, model: RegressionModel, images: Sequence[Image], context: RunContext
) -> ExampleScores:
    attribute = version.model.attribute
    assert attribute is not None, f"{version} is a regression version without an attribute."
    examples = [
        example
        for example in list_labelled_examples(attribute, model.regressor, images)
        if example.image and bool(example.region_id) == bool(version.labels)
    ]
    inputs = [example.model_input for example in examples]
    outcomes = InferencePipeline(regression_model=model).estimate_inputs(inputs, context)
    scores: ExampleScores = {}
    for example, outcome in zip(examples, outcomes, strict=True):
        if example.image and not isinstance(outcome.result, InvalidFileError):
            estimate = outcome.result.value
            key = ExampleKey(example.image.pk, example.region_id)
            scores[key] = ExampleScore(abs(estimate - example.value), estimate, example.value)
    return scores


def _compute_agreement(
    model: SegmentationModel | ClassificationModel, image: AnnotatedImage, labels: Sequence[str], context: RunContext
) -> float | None:
    """Return a segmenter's IoU or a classifier's accuracy on `image`, or None if it has no classified region."""
    if isinstance(model, SegmentationModel):
        return compute_image_iou(image.count_matches(model.predict(image.item, context).outlines, labels))
    predicted_regions = model.predict(image.item, image.regions, context).outlines
    is_correct = [
        true_region.label == predicted_region.label
        for true_region, predicted_region in zip(image.regions, predicted_regions, strict=True)
        if true_region.label
    ]
    return float(np.mean(is_correct)) if is_correct else None


def _score_regions(
    version: ModelVersion, model: SegmentationModel | ClassificationModel, images: Sequence[Image], context: RunContext
) -> ExampleScores:
    study = version.model.study
    # The version predicts the names that its labels had at the time of training.
    trained_names = {label.name: name for name, label in resolve_version_labels(version).items()}
    present_names = get_training_label_names(study, version.model.task)
    label_names = {label_id: trained_names.get(name, name) for label_id, name in present_names.items()}
    labels = sorted(set(label_names.values()))
    image_ids = {image.pk for image in images}
    rows = [row for row in list_annotation_rows(study) if row.image_id in image_ids]
    scores: ExampleScores = {}
    for index, row in enumerate(rows):
        progress = index / len(rows)
        context.report_progress(progress, f"{version} on {row.path}")
        (image,) = load_annotated_images([row], label_names)
        agreement = _compute_agreement(model, image, labels, context.create_subcontext(progress, progress))
        if agreement is not None:
            scores[ExampleKey(row.image_id)] = ExampleScore(1 - agreement, agreement)
    return scores


def _score_version(version: ModelVersion, images: Sequence[Image], context: RunContext) -> ExampleScores:
    model = load_model(version)
    if isinstance(model, RegressionModel):
        return _score_estimates(version, model, images, context)
    return _score_regions(version, model, images, context)


def run_version_comparison(first: ModelVersion, second: ModelVersion, context: RunContext) -> VersionComparison:
    """Compare the errors of `first` and `second` with a paired t-test over the samples that neither was trained on."""
    training_sets = [load_training_set(first), load_training_set(second)]
    images = [
        image
        for image in first.model.study.images.select_related("sample__product")
        if not any(training_set.contains_image(image) for training_set in training_sets)
    ]
    first_scores = _score_version(first, images, replace(context.create_subcontext(0, 0.5), cache={}))
    second_scores = _score_version(second, images, replace(context.create_subcontext(0.5, 1), cache={}))

    images_by_id = {image.pk: image for image in images}
    errors_by_sample: dict[int | str, list[tuple[float, float]]] = defaultdict(list)
    rows = []
    for key in sorted(first_scores.keys() & second_scores.keys()):
        image = images_by_id[key.image_id]
        first_score = first_scores[key]
        second_score = second_scores[key]
        errors_by_sample[image.sample_id or image.sha256].append((first_score.error, second_score.error))
        rows.append(
            VersionComparisonRow(
                image_id=image.pk,
                path=image.path,
                true_value=first_score.true_value,
                first_output=first_score.output,
                second_output=second_score.output,
            )
        )
    if len(errors_by_sample) < MIN_SAMPLE_COUNT:
        raise FoodQCError(
            f"A comparison needs {MIN_SAMPLE_COUNT} samples with reference values that neither version was trained on, "
            f"and there are {len(errors_by_sample)}. Score or outline a new lot, or mark photos as test before training."
        )

    sample_errors = np.array([np.mean(errors, axis=0) for errors in errors_by_sample.values()])
    difference = run_paired_t_test(sample_errors[:, 1] - sample_errors[:, 0])
    better_version = None
    if abs(difference.mean) > difference.margin + DIFFERENCE_TOLERANCE:
        better_version = second if difference.mean < 0 else first
    first_error, second_error = sample_errors.mean(axis=0).tolist()
    return VersionComparison(len(sample_errors), (first_error, second_error), difference, better_version, rows)
