"""A fitted classifier, applied to the regions of an image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from foodqc.learn.contracts import Classifier, SegmentationResult, Task
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable
from foodqc.regions.shapes import LabelledGeometry

_MIN_CONFIDENT_PROBABILITY = 0.8


@register_serializable("sorter")
@dataclass
class ClassificationModel:
    """The contents of a classification model file."""

    task: ClassVar[Task] = Task.CLASSIFICATION
    stored_fields: ClassVar[StoredFields] = (StoredField("classifier"), StoredField("white_level"))

    classifier: Classifier
    white_level: int
    """The 16-bit value that was treated as white in training."""

    @property
    def method(self) -> Classifier:
        return self.classifier

    def predict(
        self, image: ModelInput, regions: Sequence[LabelledGeometry], context: RunContext | None = None
    ) -> SegmentationResult:
        """Return `regions` with their predicted labels. The uncertainty is the fraction predicted with p < 0.8."""
        if not regions:
            return SegmentationResult([])
        context = replace(context or RunContext(), white_level=self.white_level)
        inputs = [replace(image, region=region.shape) for region in regions]
        probabilities = self.classifier.predict_probabilities(inputs, context)
        classified_regions = [
            LabelledGeometry(self.classifier.classes_[class_index], region.shape)
            for class_index, region in zip(probabilities.argmax(axis=1), regions, strict=True)
        ]
        uncertainty = float((probabilities.max(axis=1) < _MIN_CONFIDENT_PROBABILITY).mean())
        return SegmentationResult(classified_regions, uncertainty)
