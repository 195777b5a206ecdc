"""Training segmentation and classification models on a study's annotations."""

from abc import ABC
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foodqc.learn.contracts import SegmentationResult
from foodqc.learn.evaluation.classification import (
    ClassificationMetrics,
    compute_classification_metrics,
    compute_confusion_matrix,
)
from foodqc.learn.evaluation.segmentation import compute_image_iou
from foodqc.learn.provenance import Provenance
from foodqc.learn.registry import create_classifier, create_segmenter
from foodqc.learn.tasks.classification.model import ClassificationModel
from foodqc.learn.tasks.classification.training import train_classifier
from foodqc.learn.tasks.segmentation.model import SegmentationModel
from foodqc.learn.tasks.segmentation.training import AnnotatedImage, ImageTestResult, train_segmenter
from webapp.core.formatting import format_count
from webapp.registry.models import ModelVersion, PredictionOrigin, PredictionSource, TrainingOverlap
from webapp.registry.selectors.segmentation_dataset import (
    get_training_label_names,
    list_annotation_rows,
    load_annotated_images,
)
from webapp.registry.services.inference.results import build_region_prediction
from webapp.registry.services.model_files import load_typed_model
from webapp.registry.services.training.trainer import Trainer, TrainingResult
from webapp.registry.services.versions import resolve_version_labels
from webapp.registry.snapshots import AnnotationRow, parse_snapshot

MAX_STORED_TEST_RESULTS = 12
"""A segmentation version keeps the predicted regions of this many evaluation images: those with the lowest IoU."""
TRIAL_REGION_COUNT = 9


@dataclass
class AnnotationDataset:
    """Annotated images with their snapshot rows, which the trainer completes with evaluation results."""

    rows: list[AnnotationRow]
    label_names: list[tuple[int, str]]
    training_images: list[AnnotatedImage]
    test_images: list[AnnotatedImage]

    def __post_init__(self) -> None:
        self._rows_by_hash = {row.sha256: row for row in self.rows}

    def get_row(self, image: AnnotatedImage) -> AnnotationRow:
        return self._rows_by_hash[image.item.file.sha256]

    @property
    def fold_signature(self) -> str:
        folds = [[row.annotation_id, row.revision, row.sample_key, row.fold] for row in self.rows]
        return repr((folds, {"learned_as": self.label_names}))


class RegionTrainer(Trainer, ABC):
    """The part that segmentation and classification share."""

    dataset: AnnotationDataset

    def load_dataset(self) -> AnnotationDataset:
        """Return the study's ground-truth annotations, or those in the snapshot of the repeated version."""
        study = self.job_context.study
        if self.repeated_version:
            rows = parse_snapshot(self.repeated_version, AnnotationRow)
            label_names = dict(self.repeated_version.parsed_provenance.label_names)
        else:
            rows = list_annotation_rows(study)
            label_names = get_training_label_names(study, self.params.task)
        training_images = load_annotated_images([row for row in rows if not row.is_test], label_names)
        test_images = load_annotated_images([row for row in rows if row.is_test], label_names)
        self.job_context.write_log(f"Training on {format_count(len(training_images), 'photo')}.")
        return AnnotationDataset(rows, list(label_names.items()), training_images, test_images)


class SegmentationTrainer(RegionTrainer):
    """Evaluates on the test images, or else on held-out samples, and stores the worst predictions."""

    worst_results: list[ImageTestResult]

    def train_model(self) -> TrainingResult:
        segmenter = create_segmenter(self.params.method, self.params.settings)
        dataset = self.dataset = self.load_dataset()
        result = train_segmenter(segmenter, dataset.training_images, dataset.test_images, self.run_context)
        for test_result in result.test_results:
            row = dataset.get_row(test_result.image)
            row.match_counts = test_result.counts
            row.iou = compute_image_iou(test_result.counts)
            row.fold = None if dataset.test_images else 1
        ranked_results = sorted(result.test_results, key=lambda test_result: compute_image_iou(test_result.counts))
        self.worst_results = ranked_results[:MAX_STORED_TEST_RESULTS]
        result.evaluation.curve = [
            (int(step_count), loss) for step_count, loss in self.job_context.compute_loss_curve()
        ]
        return TrainingResult(
            model=result.model,
            evaluation=result.evaluation,
            snapshot=dataset.rows,
            labels=sorted(result.evaluation.metrics.labels),
            fold_signature=dataset.fold_signature,
            task_provenance=Provenance(label_names=dataset.label_names),
        )

    def run_trial_prediction(self, version: ModelVersion) -> None:
        smallest_image = min(self.dataset.training_images, key=lambda image: image.width * image.height)
        load_typed_model(version, SegmentationModel).predict(smallest_image.item)

    def store_results(self, version: ModelVersion) -> None:
        labels = resolve_version_labels(version)
        for test_result in self.worst_results:
            prediction = build_region_prediction(
                self.dataset.get_row(test_result.image).image_id,
                SegmentationResult(test_result.predicted_regions),
                labels,
                version=version,
                origin=PredictionOrigin(PredictionSource.EVALUATION),
                training_overlap=TrainingOverlap.HELD_OUT,
            )
            prediction.save()


class ClassificationTrainer(RegionTrainer):
    """Cross-validates by sample. Regions with a blank label are unclassified, and serve only as neighbours."""

    classified_images: list[AnnotatedImage]

    def train_model(self) -> TrainingResult:
        classifier = create_classifier(self.params.method, self.params.settings)
        dataset = self.dataset = self.load_dataset()
        self.classified_images = [
            image for image in dataset.training_images if any(region.label for region in image.regions)
        ]
        image_regions = [(image, region) for image in self.classified_images for region in image.regions]
        inputs = [replace(image.item, region=region.shape) for image, region in image_regions]
        true_labels = [region.label for _, region in image_regions]
        result = train_classifier(classifier, inputs, true_labels, self.run_context)

        for row in dataset.rows:
            row.classified_count = 0
            row.error_count = 0
        outcomes = zip(image_regions, result.held_out_labels, result.folds.tolist(), strict=True)
        for (image, region), predicted_label, fold in outcomes:
            row = dataset.get_row(image)
            row.fold = fold
            if region.label:
                row.classified_count = (row.classified_count or 0) + 1
                row.error_count = (row.error_count or 0) + bool(region.label != predicted_label)

        classes = result.evaluation.classes
        result.evaluation.test = _evaluate_classifier(result.model, dataset.test_images, classes)
        return TrainingResult(
            model=result.model,
            evaluation=result.evaluation,
            snapshot=dataset.rows,
            labels=classes,
            fold_signature=dataset.fold_signature,
            task_provenance=Provenance(label_names=dataset.label_names),
        )

    def run_trial_prediction(self, version: ModelVersion) -> None:
        image = self.classified_images[0]
        load_typed_model(version, ClassificationModel).predict(image.item, image.regions[:TRIAL_REGION_COUNT])

    def store_results(self, version: ModelVersion) -> None:
        """Store nothing: the snapshot has each image's error count."""


def _evaluate_classifier(
    model: ClassificationModel, images: Sequence[AnnotatedImage], classes: Sequence[str]
) -> ClassificationMetrics | None:
    """Return the metrics of `model` on `images`, or None if none of their regions has one of `classes`."""
    true_labels = [region.label for image in images for region in image.regions]
    if not any(true_labels):
        return None
    predicted_labels = [
        region.label for image in images for region in model.predict(image.item, image.regions).outlines
    ]
    matrix = compute_confusion_matrix(np.array(true_labels), np.array(predicted_labels), classes)
    return compute_classification_metrics(matrix, classes) if matrix.any() else None
