"""The interface of a feature extractor.

Model files and the feature cache refer to extractors by name. An extractor's output must therefore never change: an
improved extractor gets a new name.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foodqc.learn.features.image_crop import ImageCrop


@dataclass(frozen=True)
class FeatureExtractor:
    """A function from an image crop to a feature vector of fixed length."""

    compute: Callable[[ImageCrop], np.ndarray]
    repository: str = ""
    """The repository of the pretrained weights that `compute` needs, if any."""
