"""Models, their immutable versions, and the results that the versions produce."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from django.db import models
from shapely import MultiPolygon

from foodqc import limits
from foodqc.learn.contracts import Method, Task
from foodqc.learn.evaluation.schemas import EvaluationSummary
from foodqc.learn.provenance import Provenance
from foodqc.learn.registry import create_regressor, get_methods
from foodqc.learn.settings import list_settings
from foodqc.measure.settings import TissueSettings
from foodqc.regions.shapes import Coordinates, LabelledGeometry, from_coordinates
from webapp.accounts.models import User
from webapp.annotation.models import Annotation, Region
from webapp.jobs.models import Job
from webapp.studies.models import Attribute, Image, Study

TASK_BY_TARGET = {"regions": Task.SEGMENTATION, "classes": Task.CLASSIFICATION}
"""The training targets that are not attributes."""


class Model(models.Model):
    """One prediction target of a study: an attribute, its regions or their classes. Each training adds a version."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="models")
    task = models.CharField(max_length=10, default=Task.REGRESSION.value)
    attribute = models.OneToOneField(Attribute, models.PROTECT, null=True, related_name="model")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint("study", "task", condition=models.Q(attribute=None), name="one_model_per_task")
        ]

    def __str__(self) -> str:
        if self.attribute:
            return self.attribute.name
        return next(target for target, task in TASK_BY_TARGET.items() if task == self.task)

    def get_absolute_url(self) -> str:
        return self.study.get_url("model", self.pk)

    @property
    def unit(self) -> str:
        return self.attribute.unit if self.attribute else ""


class ModelVersionManager(models.Manager["ModelVersion"]):
    """Defers the large JSON columns."""

    def get_queryset(self) -> models.QuerySet[ModelVersion]:
        return super().get_queryset().defer("snapshot", "provenance")


class ModelVersion(models.Model):
    """A trained model with its evaluation. The row is written once, when training ends, and never changed."""

    model = models.ForeignKey(Model, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    method = models.CharField(max_length=50)
    settings = models.JSONField()
    rater = models.CharField(max_length=limits.NAME_LENGTH, blank=True)
    """The rater whose scores were the training targets. Blank means all raters."""
    labels = models.JSONField()
    """The label names of the training regions. Empty for a model of whole images."""
    seed = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64)
    folds_sha256 = models.CharField(max_length=64)
    """Equal for versions that were evaluated on the same examples, values and folds."""
    evaluation = models.JSONField()
    """The task's `Evaluation`. An imported version has only the keys of `EvaluationSummary`."""
    snapshot = models.JSONField()
    """One `SnapshotRow` for each training or test example."""
    provenance = models.JSONField(default=dict)
    """A `Provenance`: everything besides the snapshot that is needed to repeat the training."""
    is_imported = models.BooleanField(default=False)
    """Whether it was trained in another study, so that its training images are not stored here."""
    job = models.OneToOneField(Job, models.PROTECT, related_name="version")
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ModelVersionManager()

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint("model", "number", name="one_version_per_number")]

    def __str__(self) -> str:
        return f"{self.model} v{self.number}"

    def get_absolute_url(self) -> str:
        return self.model.study.get_url("version", self.model_id, self.number)

    @cached_property
    def parsed_evaluation(self) -> EvaluationSummary:
        """The part of `evaluation` that every task and every imported version has."""
        return EvaluationSummary.model_validate(self.evaluation)

    @cached_property
    def parsed_provenance(self) -> Provenance:
        return Provenance.model_validate(self.provenance)

    @property
    def verdict(self) -> str:
        return self.parsed_evaluation.verdict

    @property
    def is_weak(self) -> bool:
        return self.parsed_evaluation.is_weak

    @property
    def interval_half_width(self) -> float:
        """Half the width of a regression version's 90% prediction interval, in the attribute's unit."""
        half_width = self.parsed_evaluation.interval_half_width
        if half_width is None:
            raise ValueError(f"{self} has no prediction interval, because its task is {self.model.task!r}.")
        return half_width

    @property
    def method_class(self) -> type[Method] | None:
        """The registered class of `method`, or None if its module has been removed since the training."""
        return get_methods(self.model.task).get(self.method)

    @property
    def method_display_name(self) -> str:
        method_class = self.method_class
        return method_class.display_name if method_class else self.method

    @property
    def method_description(self) -> str:
        """The method's display name, followed by the settings that differ from their defaults."""
        changed_settings = [
            f"{setting.display_name}: {setting.format_value(self.settings[setting.name])}"
            for setting in list_settings(self.method_class)
            if self.settings.get(setting.name, setting.default) != setting.default
        ]
        return "; ".join([self.method_display_name, *changed_settings])

    @property
    def description(self) -> str:
        return f"{self.method_description}; scores of {self.rater}" if self.rater else self.method_description

    @property
    def input_names(self) -> list[str]:
        """The attributes whose readings the version takes instead of an image. Empty for an image model."""
        if self.model.task != Task.REGRESSION:
            return []
        return create_regressor(self.method, self.settings).input_attributes

    @property
    def storage_path(self) -> str:
        return f"models/{self.sha256}.safetensors"


class Alias(models.Model):
    """A movable name for one version of a model."""

    PRODUCTION = "production"
    CANDIDATE = "candidate"

    model = models.ForeignKey(Model, models.CASCADE, related_name="aliases")
    name = models.CharField(max_length=20)
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="aliases")

    class Meta:
        constraints = [models.UniqueConstraint("model", "name", name="one_version_per_alias")]

    def __str__(self) -> str:
        return self.name


class Promotion(models.Model):
    """A record of who moved an alias, when and why."""

    model = models.ForeignKey(Model, models.CASCADE, related_name="promotions")
    alias = models.CharField(max_length=20)
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="+")
    previous = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")
    is_rollback = models.BooleanField(default=False)
    reason = models.CharField(max_length=500, blank=True)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        if self.is_rollback:
            return f"Rolled back to {self.version}"
        return f"Made {self.version} the {self.alias} version"


class TrainingOverlap(models.TextChoices):
    """How a result's image relates to the training set of the version that produced it."""

    NEW = "new", "New sample"
    HELD_OUT = "held_out", "Training photo, estimated with its sample held out"
    SEEN = "seen", "Another photo of a training sample"


class PredictionSource(models.TextChoices):
    """The procedure that produced a `RegionPrediction`."""

    SEGMENTATION = "segmentation"
    EVALUATION = "evaluation"
    TISSUE_THRESHOLD = "tissue_threshold"
    CLASSIFIED_PREDICTION = "classified_prediction"
    CLASSIFIED_ANNOTATION = "classified_annotation"


@dataclass(frozen=True)
class PredictionOrigin:
    """The inputs of a `RegionPrediction` besides its image and version. The fields are those of the model."""

    source: PredictionSource
    parent_id: int | None = None
    annotation_id: int | None = None
    annotation_revision: int | None = None
    tissue_settings: TissueSettings | None = None

    @classmethod
    def from_annotation(cls, annotation: Annotation) -> Self:
        """Return the origin of a classification of `annotation` at its present revision."""
        return cls(
            PredictionSource.CLASSIFIED_ANNOTATION, annotation_id=annotation.pk, annotation_revision=annotation.revision
        )


class PredictedRegion(NamedTuple):
    """One entry of `RegionPrediction.regions`."""

    label_id: int
    coordinates: Coordinates

    @property
    def geometry(self) -> MultiPolygon:
        return from_coordinates(self.coordinates)


class RegionPrediction(models.Model):
    """The regions that a model or the tissue threshold found in an image.

    They are stored apart from annotations, so they are never training data and never overwrite a person's regions.
    """

    image = models.ForeignKey(Image, models.CASCADE, related_name="region_predictions")
    version = models.ForeignKey(ModelVersion, models.CASCADE, null=True, related_name="region_predictions")
    """None for the tissue threshold."""
    source = models.CharField(max_length=30, choices=PredictionSource, default=PredictionSource.SEGMENTATION)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    """For `CLASSIFIED_PREDICTION`, the prediction whose regions were classified."""
    annotation = models.ForeignKey(Annotation, models.PROTECT, null=True, related_name="+")
    """For `CLASSIFIED_ANNOTATION`, the annotation whose regions were classified."""
    annotation_revision = models.PositiveIntegerField(null=True)
    tissue_settings = models.JSONField(null=True)
    """For `TISSUE_THRESHOLD`, its `TissueSettings`."""
    regions = models.TextField()
    """JSON: a list of objects, each with a `label` ID and the MultiPolygon coordinates of its `outline`."""
    uncertainty = models.FloatField(default=0)
    is_out_of_distribution = models.BooleanField(default=False)
    image_quality_issue = models.CharField(max_length=30, blank=True)
    training_overlap = models.CharField(max_length=10, choices=TrainingOverlap, default=TrainingOverlap.NEW)
    is_current = models.BooleanField(default=False)
    """Whether region statistics and drafts use this prediction. Only a new prediction run changes it."""
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "version",
                "image",
                "source",
                condition=models.Q(annotation=None, parent=None),
                name="one_prediction_per_image",
            ),
            models.UniqueConstraint("version", "image", "parent", name="one_prediction_per_parent"),
            models.UniqueConstraint("version", "annotation", "annotation_revision", name="one_prediction_per_revision"),
            models.UniqueConstraint("image", condition=models.Q(is_current=True), name="one_current_prediction"),
        ]

    def __str__(self) -> str:
        return str(self.version or "the tissue threshold")

    @property
    def origin(self) -> PredictionOrigin:
        return PredictionOrigin(
            source=PredictionSource(self.source),
            parent_id=self.parent_id,
            annotation_id=self.annotation_id,
            annotation_revision=self.annotation_revision,
            tissue_settings=parse_tissue_settings(self.tissue_settings),
        )

    @property
    def is_from_annotation(self) -> bool:
        """Whether a person drew the geometries, and the model only classified them."""
        return self.source == PredictionSource.CLASSIFIED_ANNOTATION

    def matches_annotation(self, annotation: Annotation) -> bool:
        """Return whether this prediction classified the present revision of `annotation`."""
        return self.origin == PredictionOrigin.from_annotation(annotation)

    def parse_regions(self) -> list[PredictedRegion]:
        """Return the stored regions in order."""
        return [PredictedRegion(region["label"], region["outline"]) for region in json.loads(self.regions)]

    def to_geometries(self, label_names: Mapping[int, str]) -> list[LabelledGeometry]:
        """Return the regions, each labelled with the entry of `label_names` for its label ID."""
        return [LabelledGeometry(label_names[region.label_id], region.geometry) for region in self.parse_regions()]


def parse_tissue_settings(stored_settings: object) -> TissueSettings | None:
    """Return the `TissueSettings` in a nullable JSON column."""
    return None if stored_settings is None else TissueSettings.model_validate(stored_settings)


class Chunk(models.Model):
    """A subset of a prediction job's images, which any idle worker may claim."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="chunks")
    image_ids = models.JSONField()
    claimed_by_job_id = models.BigIntegerField(null=True)
    result = models.JSONField(null=True)
    """A `ChunkResult`, or None until the chunk is finished."""

    def __str__(self) -> str:
        return f"{len(self.image_ids)} images of {self.job}"


class Estimate(models.Model):
    """A regression version's value for a whole image, an annotated region, a predicted region or a located muscle."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="estimates")
    image = models.ForeignKey(Image, models.CASCADE, related_name="estimates")
    region = models.ForeignKey(Region, models.PROTECT, null=True)
    """Set when a person drew the region."""
    region_prediction = models.ForeignKey(RegionPrediction, models.PROTECT, null=True)
    """Set when a model segmented the region."""
    region_index = models.PositiveIntegerField(null=True)
    """The index of the region in `region_prediction.regions`."""
    label = models.CharField(max_length=limits.NAME_LENGTH, blank=True)
    """The region's label name. Blank for a whole image."""
    value = models.FloatField()
    low = models.FloatField()
    high = models.FloatField()
    is_out_of_distribution = models.BooleanField()
    image_quality_issue = models.CharField(max_length=30, blank=True)
    training_overlap = models.CharField(max_length=10, choices=TrainingOverlap)
    is_current = models.BooleanField(default=False)
    """Whether quality control uses this estimate. Only a new prediction run changes it; a promotion does not."""
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("version", "image", "region", name="one_estimate_per_region"),
            models.UniqueConstraint(
                "version",
                "region_prediction",
                "region_index",
                condition=models.Q(region_prediction__isnull=False),
                name="one_estimate_per_predicted_region",
            ),
            models.UniqueConstraint(
                "version",
                "image",
                "label",
                condition=models.Q(region=None, region_prediction=None),
                name="one_estimate_per_image_label",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.version} on {self.image}"
