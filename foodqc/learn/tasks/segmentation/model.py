"""A fitted segmenter, with the quality check of its input images."""

from dataclasses import dataclass, replace
from typing import ClassVar

from foodqc.learn.contracts import SegmentationResult, Segmenter, Task
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.image_quality import ImageQualityCheck
from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable


@register_serializable("finder")
@dataclass
class SegmentationModel:
    """The contents of a segmentation model file."""

    task: ClassVar[Task] = Task.SEGMENTATION
    stored_fields: ClassVar[StoredFields] = (
        StoredField("segmenter"),
        StoredField("quality_check", format_1_key="screen"),
        StoredField("white_level"),
    )

    segmenter: Segmenter
    quality_check: ImageQualityCheck
    white_level: int
    """The 16-bit value that was treated as white in training."""

    @property
    def method(self) -> Segmenter:
        return self.segmenter

    def predict(self, image: ModelInput, context: RunContext | None = None) -> SegmentationResult:
        """Return the regions of `image`, flagged if it is out of distribution or has a quality issue."""
        context = replace(context or RunContext(), white_level=self.white_level)
        return replace(
            self.segmenter.predict_with_uncertainty(image, context),
            unfamiliar=self.quality_check.detect_novelty([image], context)[0],
            flaw=self.quality_check.detect_issues([image], context)[0],
        )
