"""Choosing and reading model versions. Every choice among a model's versions goes through `select_version`."""

from dataclasses import dataclass
from enum import StrEnum

from django.db.models import QuerySet

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import Task
from webapp.registry.models import Alias, Model, ModelVersion, TrainingOverlap
from webapp.registry.selectors.targets import resolve_target
from webapp.registry.snapshots import SnapshotRow, parse_snapshot
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Image, Study


class VersionReference(StrEnum):
    """A way to name a version other than by its number."""

    PRODUCTION = Alias.PRODUCTION
    CANDIDATE = Alias.CANDIDATE
    NEWEST = "newest"


def select_version(model: Model, reference: int | VersionReference | None = None) -> ModelVersion | None:
    """Return the version of `model` that `reference` names, or None if there is none.

    Without a `reference` it is the active version: the production version if there is one, else the newest.
    """
    match reference:
        case None:
            return select_version(model, VersionReference.PRODUCTION) or select_version(model, VersionReference.NEWEST)
        case int():
            return model.versions.filter(number=reference).first()
        case VersionReference.NEWEST:
            return model.versions.first()
        case _:
            return model.versions.filter(aliases__name=reference.value).first()


def is_active_version(version: ModelVersion) -> bool:
    return select_version(version.model) == version


def list_models(study: Study) -> QuerySet[Model]:
    """Return the models of `study`, except those whose attribute is deleted."""
    return study.models.filter(attribute__deletion=None).select_related("attribute")


def list_versions(study: Study, reference: VersionReference | None) -> list[ModelVersion]:
    """Return the version that `reference` names for each model of `study` that has one."""
    return [version for model in list_models(study) if (version := select_version(model, reference))]


@cache_per_study
def list_active_versions(study: Study) -> list[ModelVersion]:
    """Return the active version of each model of `study`."""
    return list_versions(study, None)


def get_active_version(study: Study, task: Task) -> ModelVersion | None:
    """Return the active version of the study's segmentation or classification model, if it has that model."""
    model = study.models.filter(task=task).first()
    return select_version(model) if model else None


def get_version_by_target(study: Study, target: str, reference: int | VersionReference | None = None) -> ModelVersion:
    """Return a version of the model for the target called `target`. See `select_version` for `reference`."""
    task, attribute = resolve_target(study, target)
    model = study.models.filter(task=task, attribute=attribute).first()
    if model is None:
        raise FoodQCError(f"No model has been trained for “{target}”. Train one first.")
    version = select_version(model, reference)
    if version is None:
        raise FoodQCError(f"“{model}” has no version {reference}. Its newest is {model.versions.count()}.")
    return version


def get_version_by_id(study: Study, version_id: int | None) -> ModelVersion | None:
    """Return the version with primary key `version_id`, if it belongs to `study`."""
    if version_id is None:
        return None
    return ModelVersion.objects.filter(model__study=study, pk=version_id).first()


def get_rollback_version(model: Model) -> ModelVersion | None:
    """Return the version that a rollback would restore. Each earlier rollback cancels one promotion."""
    pending_rollback_count = 0
    for promotion in model.promotions.filter(alias=Alias.PRODUCTION):
        if promotion.is_rollback:
            pending_rollback_count += 1
        elif pending_rollback_count:
            pending_rollback_count -= 1
        else:
            return promotion.previous
    return None


def list_comparable_versions(version: ModelVersion) -> QuerySet[ModelVersion]:
    """Return the versions of the same model that were evaluated on the same folds, `version` included."""
    return version.model.versions.filter(folds_sha256=version.folds_sha256)


@dataclass(frozen=True)
class TrainingSet:
    """The samples and image files that a version was trained on."""

    sample_ids: set[int]
    image_hashes: set[str]

    def contains_image(self, image: Image) -> bool:
        """Return whether `image`, or another image of its sample, was training data."""
        return image.sample_id in self.sample_ids or image.sha256 in self.image_hashes

    def get_overlap(self, image: Image) -> TrainingOverlap:
        return TrainingOverlap.SEEN if self.contains_image(image) else TrainingOverlap.NEW


def load_training_set(version: ModelVersion) -> TrainingSet:
    """Return the training set of `version`, including the samples that its images have been assigned to since."""
    rows = [row for row in parse_snapshot(version, SnapshotRow) if not row.is_test]
    image_hashes = {row.sha256 for row in rows}
    present_assignments = version.model.study.images.values_list("sha256", "sample")
    sample_ids = [row.sample_id for row in rows]
    sample_ids += [sample_id for sha256, sample_id in present_assignments if sha256 in image_hashes]
    return TrainingSet({sample_id for sample_id in sample_ids if sample_id is not None}, image_hashes)
