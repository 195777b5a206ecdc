"""The ham paper's feature families. In the Lab colour space, colour features use a* and b*, and texture uses L*."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from foodqc.imaging.preprocess import to_grey
from foodqc.learn.features.extractor import FeatureExtractor
from foodqc.learn.features.image_crop import ImageCrop
from foodqc.measure.patterns import compute_gabor_features, compute_lbp_features, compute_wavelet_features
from foodqc.measure.texture import compute_first_order_features, compute_haralick_features

COLOUR_SPACES = {"rgb": "RGB", "lab": "Lab"}
_MAX_SIZE_PX = 512


@dataclass(frozen=True)
class FeatureFamily:
    """A group of colour or texture features."""

    display_name: str
    compute: Callable[[np.ndarray, np.ndarray | None], np.ndarray]
    """Takes the colour channels or the grey channel, and a mask."""
    uses_colour: bool = False


def _compute_moments(colour: np.ndarray, mask: np.ndarray | None, moment_count: int) -> np.ndarray:
    return compute_first_order_features(colour, mask)[:, :moment_count]


def _compute_wavelets(grey: np.ndarray, mask: np.ndarray | None, wavelet: str, is_low_pass: bool = False) -> np.ndarray:
    features = compute_wavelet_features(grey, mask, wavelet)
    return features[:, 0] if is_low_pass else features


FEATURE_FAMILIES = {
    "means": FeatureFamily("Colour means", partial(_compute_moments, moment_count=1), uses_colour=True),
    "means-variances": FeatureFamily(
        "Colour means and variances", partial(_compute_moments, moment_count=2), uses_colour=True
    ),
    "first-order": FeatureFamily("First-order statistics", compute_first_order_features, uses_colour=True),
    "haralick": FeatureFamily("Haralick", compute_haralick_features),
    "lbp": FeatureFamily("Local binary patterns", compute_lbp_features),
    "haar": FeatureFamily("Haar wavelets", partial(_compute_wavelets, wavelet="haar")),
    "haar-low": FeatureFamily("Haar wavelets, low-pass", partial(_compute_wavelets, wavelet="haar", is_low_pass=True)),
    "daubechies": FeatureFamily("Daubechies wavelets", partial(_compute_wavelets, wavelet="db2")),
    "daubechies-low": FeatureFamily(
        "Daubechies wavelets, low-pass", partial(_compute_wavelets, wavelet="db2", is_low_pass=True)
    ),
    "gabor": FeatureFamily("Gabor filters", compute_gabor_features),
}


def _compute_family_features(family: FeatureFamily, colour_space: str, full_crop: ImageCrop) -> np.ndarray:
    crop = full_crop.specimen_crop.limit_size(_MAX_SIZE_PX)
    if colour_space == "rgb":
        channels = crop.rgb if family.uses_colour else to_grey(crop.rgb)
    else:
        lightness, *chroma = cv2.split(cv2.cvtColor(crop.rgb, cv2.COLOR_RGB2Lab))
        channels = cv2.merge(chroma) if family.uses_colour else lightness
    return family.compute(channels, crop.mask).ravel()


HAM_EXTRACTORS = {
    f"{name}-{colour_space}": FeatureExtractor(partial(_compute_family_features, family, colour_space))
    for name, family in FEATURE_FAMILIES.items()
    for colour_space in COLOUR_SPACES
}
