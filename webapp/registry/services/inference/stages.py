"""Applying `InferencePipeline` to a study's stored images, one stage at a time.

Each stage stores its results, and reads its input regions from the database. A person's regions therefore take
precedence over predicted ones, and a result that is already stored is not computed again.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Q

from foodqc.errors import InvalidFileError
from foodqc.learn.contracts import SegmentationResult, Task
from foodqc.learn.data import RunContext
from foodqc.learn.inference import InferencePipeline, TissueThreshold
from foodqc.learn.tasks.classification.model import ClassificationModel
from foodqc.learn.tasks.regression.model import RegressionModel
from foodqc.learn.tasks.segmentation.model import SegmentationModel
from foodqc.measure.settings import TissueSettings
from foodqc.regions.labels import UNCLASSIFIED_LABEL
from webapp.annotation.models import Annotation, Label
from webapp.annotation.selectors.regions import load_regions
from webapp.annotation.services.labels import add_label
from webapp.registry.job_kinds import ChunkResult, PredictParams
from webapp.registry.models import (
    Estimate,
    ModelVersion,
    PredictionOrigin,
    PredictionSource,
    RegionPrediction,
    TrainingOverlap,
)
from webapp.registry.selectors.examples import list_inference_examples
from webapp.registry.selectors.results import find_prediction, get_current_prediction
from webapp.registry.selectors.versions import TrainingSet, is_active_version, load_training_set
from webapp.registry.services.inference.jobs import sort_by_stage
from webapp.registry.services.inference.results import (
    build_estimate,
    build_region_prediction,
    set_current_estimates,
    set_current_prediction,
)
from webapp.registry.services.model_files import load_typed_model
from webapp.registry.services.versions import resolve_version_labels
from webapp.studies.models import Image, Study


@dataclass
class ImageBatch:
    """The images that the stages process together, and what happened to them."""

    images: Sequence[Image]
    context: RunContext
    replace: bool
    """Whether new results replace the current ones."""
    processed_ids: set[int] = field(default_factory=set)
    """The images that received a new result, or a new current result."""
    errors: list[str] = field(default_factory=list)


class LoadedVersion[M]:
    """A version with what the stages need from storage and the database, read once for each job."""

    def __init__(self, version: ModelVersion, model_type: type[M]) -> None:
        self.version = version
        self.model = load_typed_model(version, model_type)
        self.labels = resolve_version_labels(version)
        self.is_active = is_active_version(version)

    @cached_property
    def training_set(self) -> TrainingSet:
        return load_training_set(self.version)


class PipelineStage(ABC):
    @abstractmethod
    def process_batch(self, batch: ImageBatch) -> None:
        """Store this stage's results for `batch.images`, and update `batch.processed_ids` and `batch.errors`."""


class RegionStage(PipelineStage):
    """A stage that produces one `RegionPrediction` for an image."""

    def process_batch(self, batch: ImageBatch) -> None:
        for image in batch.images:
            batch.context.report_progress(0, image.path)
            try:
                self.process_image(image, batch)
            except InvalidFileError as error:
                batch.errors.append(str(error))

    @abstractmethod
    def process_image(self, image: Image, batch: ImageBatch) -> None:
        """Store the prediction for `image`, if the stage applies to it."""


def _get_ground_truth(image: Image) -> Annotation | None:
    return image.annotations.filter(is_ground_truth=True).first()


def _may_set_current_prediction(image: Image, batch: ImageBatch) -> bool:
    return batch.replace or not image.region_predictions.filter(is_current=True).exists()


def _store_prediction(
    image: Image,
    batch: ImageBatch,
    predict_regions: Callable[[], SegmentationResult],
    *,
    labels: Mapping[str, Label],
    version: ModelVersion | None,
    origin: PredictionOrigin,
    training_overlap: TrainingOverlap,
    set_as_current: bool,
) -> None:
    """Store the result of `predict_regions`, which is called only if no prediction has this `version` and `origin`."""
    prediction = find_prediction(image, version, origin)
    if prediction is None:
        new_prediction = build_region_prediction(
            image.pk, predict_regions(), labels, version=version, origin=origin, training_overlap=training_overlap
        )
        # Another worker may have stored the same prediction in the meantime.
        RegionPrediction.objects.bulk_create([new_prediction], ignore_conflicts=True)
        prediction = find_prediction(image, version, origin)
        batch.processed_ids.add(image.pk)
    if prediction and set_as_current and not prediction.is_current:
        set_current_prediction(image, prediction)
        batch.processed_ids.add(image.pk)


@dataclass
class TissueThresholdStage(RegionStage):
    """Finds unclassified tissue elements in images that have no ground truth."""

    study: Study
    settings: TissueSettings

    @cached_property
    def unclassified_label(self) -> Label:
        label = self.study.labels.filter(key=UNCLASSIFIED_LABEL).first()
        return label or add_label(self.study, UNCLASSIFIED_LABEL, None)

    def process_image(self, image: Image, batch: ImageBatch) -> None:
        if _get_ground_truth(image) or not _may_set_current_prediction(image, batch):
            return
        pipeline = InferencePipeline(segmentation_model=TissueThreshold(batch.context.white_level, self.settings))
        _store_prediction(
            image,
            batch,
            lambda: pipeline.predict_regions(image.to_model_input(), batch.context),
            labels={UNCLASSIFIED_LABEL: self.unclassified_label},
            version=None,
            origin=PredictionOrigin(PredictionSource.TISSUE_THRESHOLD, tissue_settings=self.settings),
            training_overlap=TrainingOverlap.NEW,
            set_as_current=True,
        )


@dataclass
class SegmentationStage(RegionStage):
    """Segments images that have no ground truth."""

    loaded: LoadedVersion[SegmentationModel]

    def process_image(self, image: Image, batch: ImageBatch) -> None:
        if _get_ground_truth(image):
            return
        pipeline = InferencePipeline(segmentation_model=self.loaded.model)
        _store_prediction(
            image,
            batch,
            lambda: pipeline.predict_regions(image.to_model_input(), batch.context),
            labels=self.loaded.labels,
            version=self.loaded.version,
            origin=PredictionOrigin(PredictionSource.SEGMENTATION),
            training_overlap=self.loaded.training_set.get_overlap(image),
            set_as_current=(self.loaded.is_active or batch.replace) and _may_set_current_prediction(image, batch),
        )


@dataclass
class ClassificationStage(RegionStage):
    """Classifies the regions of the ground truth, or else those of the current prediction.

    A class that a person assigned is kept. A predicted class is replaced if it is one that the model knows.
    """

    study: Study
    loaded: LoadedVersion[ClassificationModel]

    def process_image(self, image: Image, batch: ImageBatch) -> None:
        ground_truth = _get_ground_truth(image)
        current_prediction = get_current_prediction(image)
        reclassified_labels = {UNCLASSIFIED_LABEL}
        if ground_truth:
            origin = PredictionOrigin.from_annotation(ground_truth)
            regions = SegmentationResult(load_regions(ground_truth))
        elif current_prediction and not current_prediction.is_from_annotation:
            parent = current_prediction.parent or current_prediction
            origin = PredictionOrigin(PredictionSource.CLASSIFIED_PREDICTION, parent_id=parent.pk)
            regions = SegmentationResult(
                parent.to_geometries(self.study.get_label_names()),
                unfamiliar=parent.is_out_of_distribution,
                flaw=parent.image_quality_issue,
            )
            reclassified_labels.update(label.name for label in self.loaded.labels.values())
        else:
            batch.errors.append(f"{image} has no regions to classify.")
            return
        if not any(region.label in reclassified_labels for region in regions.outlines):
            return

        is_already_classified = current_prediction is not None and current_prediction.origin == origin
        pipeline = InferencePipeline(classification_model=self.loaded.model, reclassified_labels=reclassified_labels)
        _store_prediction(
            image,
            batch,
            lambda: pipeline.predict_regions(image.to_model_input(), batch.context, regions),
            labels={label.name: label for label in self.study.labels.all()} | self.loaded.labels,
            version=self.loaded.version,
            origin=origin,
            training_overlap=self.loaded.training_set.get_overlap(image),
            set_as_current=batch.replace or (self.loaded.is_active and not is_already_classified),
        )


@dataclass
class RegressionStage(PipelineStage):
    """Estimates an attribute for images that have no estimate of this version."""

    study: Study
    loaded: LoadedVersion[RegressionModel]

    def process_batch(self, batch: ImageBatch) -> None:
        version = self.loaded.version
        if batch.replace:
            self._delete_outdated_estimates(batch.images)
        estimated_ids = set(version.estimates.filter(image__in=batch.images).values_list("image", flat=True))
        self._estimate_images([image for image in batch.images if image.pk not in estimated_ids], batch)
        if self.loaded.is_active or batch.replace:
            set_current_estimates(version, batch.images, replace=batch.replace)

    def _delete_outdated_estimates(self, images: Sequence[Image]) -> None:
        """Delete estimates of predicted regions that a newer prediction or a ground truth has superseded."""
        annotated_images = Annotation.objects.filter(image__in=images, is_ground_truth=True).values("image")
        has_newer_prediction = Q(region_prediction__is_current=False)
        has_ground_truth = Q(region_prediction__isnull=False, image__in=annotated_images)
        self.loaded.version.estimates.filter(has_newer_prediction | has_ground_truth, image__in=images).delete()

    def _estimate_images(self, images: Sequence[Image], batch: ImageBatch) -> None:
        version = self.loaded.version
        model = self.loaded.model
        label_names = {label.pk: label.name for label in self.loaded.labels.values()}
        examples = list_inference_examples(self.study, images, model, label_names)
        examples.sort(key=lambda example: example.image.pk if example.image else 0)

        required_input = ", ".join(model.regressor.input_attributes) or f"outline of {', '.join(version.labels)}"
        images_with_input = {example.image for example in examples}
        batch.errors += [f"{image} has no {required_input}." for image in images if image not in images_with_input]

        inputs = [example.model_input for example in examples]
        outcomes = InferencePipeline(regression_model=model).estimate_inputs(inputs, batch.context)
        estimates = []
        for example, outcome in zip(examples, outcomes, strict=True):
            if isinstance(outcome.result, InvalidFileError):
                batch.errors.append(str(outcome.result))
            elif example.image:
                training_overlap = self.loaded.training_set.get_overlap(example.image)
                estimates.append(build_estimate(version, example, outcome.result, training_overlap))
                batch.processed_ids.add(example.image.pk)
        Estimate.objects.bulk_create(estimates, ignore_conflicts=True)


def _create_stage(study: Study, version: ModelVersion) -> PipelineStage:
    match Task(version.model.task):
        case Task.SEGMENTATION:
            return SegmentationStage(LoadedVersion(version, SegmentationModel))
        case Task.CLASSIFICATION:
            return ClassificationStage(study, LoadedVersion(version, ClassificationModel))
        case Task.REGRESSION:
            return RegressionStage(study, LoadedVersion(version, RegressionModel))


class StoredImagePipeline:
    """The stages of one prediction job, in order: regions, then their classes, then estimates."""

    def __init__(self, study: Study, params: PredictParams) -> None:
        self.study = study
        self.replace = params.replace
        self.versions = sort_by_stage(ModelVersion.objects.filter(pk__in=params.version_ids))
        self.stages = [_create_stage(study, version) for version in self.versions]
        if params.tissue_settings is not None:
            self.stages.insert(0, TissueThresholdStage(study, params.tissue_settings))

    def process_images(self, image_ids: Sequence[int], context: RunContext) -> ChunkResult:
        """Run every stage on the images with `image_ids`. Repeating a call stores nothing twice."""
        images = list(self.study.images.filter(pk__in=image_ids).select_related("sample"))
        batch = ImageBatch(images, context, self.replace)
        for stage in self.stages:
            stage.process_batch(batch)
        return ChunkResult(processed_count=len(batch.processed_ids), errors=batch.errors)
