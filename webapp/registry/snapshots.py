"""The rows of `ModelVersion.snapshot`, which freeze a version's training and test data."""

from typing import Annotated

from pydantic import Field

from foodqc.learn.evaluation.segmentation import ImageCounts
from foodqc.schema import Schema
from webapp.jobs.schemas import OMIT_IF_NONE
from webapp.registry.models import ModelVersion


class ImportedRow(Schema):
    """The only keys that an imported version's rows have."""

    sha256: str
    fold: int | None
    """The cross-validation fold, or None for a test example."""

    @property
    def is_test(self) -> bool:
        return self.fold is None


class SnapshotRow(ImportedRow):
    """The keys that all tasks share."""

    sample_id: int | None = Field(default=None, alias="sample")
    sample_key: str = Field(default="", alias="unit")
    """`ModelInput.sample`. Blank when the image is its own sample, and in rows written by FoodQC 0.1."""
    path: str = ""
    px_per_mm: float | None = None


class RegressionRow(SnapshotRow):
    """One example of a regression model, with its held-out or test estimate."""

    image_id: int | None = Field(alias="image")
    region_id: int | None = Field(alias="region")
    label: str
    readings: tuple[float, ...]
    product: str
    true_value: float = Field(alias="true")
    ratings: list[tuple[str, list[float]]] = []
    """Each rater's key and scores, in the order of training. A JSON object would not keep that order."""
    estimate: float


class AnnotationRow(SnapshotRow):
    """One image of a segmentation or classification model.

    Region rows are immutable, so the annotation's ID and revision are enough to freeze its regions.
    """

    image_id: int = Field(alias="image")
    annotation_id: int = Field(alias="annotation")
    revision: int
    match_counts: Annotated[ImageCounts | None, OMIT_IF_NONE] = Field(default=None, alias="counts")
    """Set for the images on which a segmentation model was evaluated, as is `iou`."""
    iou: Annotated[float | None, OMIT_IF_NONE] = None
    classified_count: Annotated[int | None, OMIT_IF_NONE] = Field(default=None, alias="sorted")
    """For a classification model, the number of regions that have a class, of which `error_count` were mispredicted."""
    error_count: Annotated[int | None, OMIT_IF_NONE] = Field(default=None, alias="wrong")


def parse_snapshot[R: ImportedRow](version: ModelVersion, row_type: type[R]) -> list[R]:
    """Return the snapshot of `version` as `row_type`. `SnapshotRow` is valid for every version."""
    return [row_type.model_validate(row) for row in version.snapshot]
