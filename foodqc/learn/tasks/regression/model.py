"""A fitted regressor with its prediction interval, novelty detectors and image quality check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from foodqc.imaging.ham import MUSCLES
from foodqc.learn.contracts import Regressor, Task
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.image_quality import EXPOSURE_EXTRACTOR, ImageQualityCheck
from foodqc.learn.estimators.novelty import NeighbourNoveltyDetector, NoveltyDetector
from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable
from foodqc.regions.shapes import LabelledGeometry

type Bounds = tuple[float | None, float | None]
"""The minimum and maximum of an attribute's scale. None leaves that end open."""


@dataclass(frozen=True)
class Estimate:
    """A predicted value with its 90% prediction interval, from `low` to `high`."""

    value: float
    low: float
    high: float
    unfamiliar: bool = False
    """Whether the input is out of the training distribution."""
    flaw: str = ""
    """The image's quality issue, such as `blurred`, or blank if it has none."""


@register_serializable("estimator")
@dataclass
class RegressionModel:
    """The content of a regression model file."""

    task: ClassVar[Task] = Task.REGRESSION
    stored_fields: ClassVar[StoredFields] = (
        StoredField("regressor"),
        StoredField("interval_half_width", format_1_key="half_width"),
        StoredField("novelty_detectors", format_1_key="novelty"),
        StoredField("white_level"),
        StoredField("bounds"),
        StoredField("target_range", format_1_key="learned"),
        StoredField("quality_check", format_1_key="screen", default=None),
    )

    regressor: Regressor
    interval_half_width: float
    novelty_detectors: Sequence[NoveltyDetector]
    """One for each matrix that `regressor.extract_features` returns."""
    white_level: int
    bounds: Bounds
    """Estimates and their intervals are clipped to these."""
    target_range: tuple[float, float]
    """The lowest and highest value in the training set."""
    quality_check: ImageQualityCheck | None = None
    """None for a model of readings, and for one that FoodQC 0.1.0 trained."""

    @property
    def method(self) -> Regressor:
        return self.regressor

    @property
    def stores_training_data(self) -> bool:
        """Whether the model holds the target value or the instrument readings of each training sample."""
        stores_features = any(isinstance(detector, NeighbourNoveltyDetector) for detector in self.novelty_detectors)
        return (stores_features and bool(self.regressor.input_attributes)) or self.regressor.stores_training_values

    def build_inputs(self, image: ModelInput, outlines: Sequence[LabelledGeometry] | None = None) -> list[ModelInput]:
        """Return the inputs to predict for `image`: the muscles that the method locates, `outlines`, or the whole image."""
        if self.regressor.locates_regions:
            return [replace(image, label=muscle) for muscle in MUSCLES]
        if outlines is None:
            return [image]
        return [replace(image, region=outline.shape, label=outline.label) for outline in outlines]

    def predict(self, inputs: Sequence[ModelInput], context: RunContext | None = None) -> list[Estimate]:
        """Return one estimate for each input."""
        context = replace(context or RunContext(), white_level=self.white_level)
        if self.quality_check:
            context.prefetch_extractors = (EXPOSURE_EXTRACTOR,)
        predictions = self.regressor.predict(inputs, context)
        outlier_mask = self._detect_outliers(inputs, predictions, context)
        issues = self.quality_check.detect_issues(inputs, context) if self.quality_check else [""] * len(inputs)
        return [
            replace(estimate, unfamiliar=bool(is_outlier), flaw=issue)
            for estimate, is_outlier, issue in zip(self.add_intervals(predictions), outlier_mask, issues, strict=True)
        ]

    def add_intervals(self, predictions: np.ndarray) -> list[Estimate]:
        """Return `predictions` as estimates with intervals and no flags."""
        values = np.clip(predictions, *self.bounds)
        offsets = [0, -self.interval_half_width, self.interval_half_width]
        rows = np.clip(values[:, None] + offsets, *self.bounds).tolist()
        return [Estimate(value, low, high) for value, low, high in rows]

    def _detect_outliers(
        self, inputs: Sequence[ModelInput], predictions: np.ndarray, context: RunContext
    ) -> np.ndarray:
        """Return a mask of the inputs with novel features, or whose interval lies entirely outside `target_range`."""
        outlier_mask = np.abs(predictions - np.clip(predictions, *self.target_range)) > self.interval_half_width
        matrices = self.regressor.extract_features(inputs, context)
        for detector, features in zip(self.novelty_detectors, matrices, strict=True):
            outlier_mask |= detector.detect_outliers(features)
        return outlier_mask
