"""Detection of images that are more blurred, darker or brighter than a model's training images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.novelty import NeighbourNoveltyDetector
from foodqc.learn.evaluation.splits import index_samples
from foodqc.learn.features.extraction import extract_features
from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable

EXPOSURE_EXTRACTOR = "exposure"
_NOVELTY_EXTRACTOR = "spots"
_MAX_IMAGE_COUNT = 150
_MIN_NOVELTY_SAMPLE_COUNT = 5


def _extract_image_features(
    inputs: Sequence[ModelInput], extractor_names: Sequence[str], context: RunContext
) -> list[np.ndarray]:
    """Extract features of each input's whole image, ignoring its region."""
    return extract_features([replace(model_input, region=None) for model_input in inputs], extractor_names, context)


@register_serializable("screen")
@dataclass
class ImageQualityCheck:
    """Limits on the exposure features, and optionally a novelty detector for whole images."""

    stored_fields: ClassVar[StoredFields] = (
        StoredField("min_sharpness", format_1_key="least_sharpness"),
        StoredField("min_lightness", format_1_key="darkest"),
        StoredField("max_lightness", format_1_key="brightest"),
        StoredField("max_clipped_fraction", format_1_key="most_burnt_out"),
        StoredField("novelty_detector", format_1_key="novelty"),
    )

    min_sharpness: float
    min_lightness: float
    max_lightness: float
    """Limits on the median grey level, from 0 to 255."""
    max_clipped_fraction: float
    novelty_detector: NeighbourNoveltyDetector | None

    @classmethod
    def fit(cls, inputs: Sequence[ModelInput], context: RunContext, *, detect_novelty: bool = True) -> Self:
        """Set the limits from the training images.

        The subset is selected by hash, so that retraining uses nearly the same images, whose features are cached.
        """
        inputs_by_hash = {model_input.file.sha256: model_input for model_input in inputs}
        subset = [inputs_by_hash[sha256] for sha256 in sorted(inputs_by_hash)[:_MAX_IMAGE_COUNT]]
        extractor_names = [EXPOSURE_EXTRACTOR, _NOVELTY_EXTRACTOR] if detect_novelty else [EXPOSURE_EXTRACTOR]
        features = _extract_image_features(subset, extractor_names, context)
        low, high = np.quantile(features[0].astype(float), [0.02, 0.98], axis=0).tolist()
        sample_indices = index_samples(subset)
        novelty_detector = None
        if detect_novelty and len(set(sample_indices)) >= _MIN_NOVELTY_SAMPLE_COUNT:
            novelty_detector = NeighbourNoveltyDetector.fit(features[1], sample_indices)
        return cls(
            min_sharpness=0.6 * low[0],
            min_lightness=0.7 * low[1],
            max_lightness=1.35 * high[1],
            max_clipped_fraction=high[2] + 0.15,
            novelty_detector=novelty_detector,
        )

    def detect_issues(self, inputs: Sequence[ModelInput], context: RunContext) -> list[str]:
        """Return `too dark`, `too bright`, `blurred` or a blank for the image of each input."""
        return [
            self._classify_exposure(*row) for row in _extract_image_features(inputs, [EXPOSURE_EXTRACTOR], context)[0]
        ]

    def _classify_exposure(self, sharpness: float, lightness: float, clipped_fraction: float) -> str:
        if lightness < self.min_lightness:
            return "too dark"
        if lightness > self.max_lightness or clipped_fraction > self.max_clipped_fraction:
            return "too bright"
        return "blurred" if sharpness < self.min_sharpness else ""

    def detect_novelty(self, inputs: Sequence[ModelInput], context: RunContext) -> list[bool]:
        """Return whether the image of each input is out of the training distribution."""
        if self.novelty_detector is None:
            return [False] * len(inputs)
        context = replace(context, prefetch_extractors=(EXPOSURE_EXTRACTOR,))
        features = _extract_image_features(inputs, [_NOVELTY_EXTRACTOR], context)[0]
        return self.novelty_detector.detect_outliers(features).tolist()
