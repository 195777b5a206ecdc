"""Handcrafted features of colour, size, fine structure and exposure. They need no pretrained weights."""

from itertools import pairwise, product

import cv2
import numpy as np

from foodqc.imaging.preprocess import to_lab
from foodqc.learn.features.extractor import FeatureExtractor
from foodqc.learn.features.image_crop import ImageCrop

_SPOT_PERCENTILES = np.array([1, 5, 15, 30, 50, 70, 85, 95, 99])
_MAX_HUE_DEGREES = 210
"""With hues rotated by 30°, the range from 0 to this runs from purple-red to green."""
_MIN_LARGE_STREAK_AREA_PX = 60
_MAX_UNCLIPPED_GREY = 249


def _get_mask(crop: ImageCrop) -> np.ndarray:
    return np.ones(crop.rgb.shape[:2], bool) if crop.mask is None else crop.mask


def _erode_mask(crop: ImageCrop) -> np.ndarray:
    """Return the crop's mask without a border of 4 px, as uint8."""
    return cv2.erode(_get_mask(crop).astype(np.uint8), np.ones((9, 9), np.uint8))


def _blur_within_mask(image: np.ndarray, mask: np.ndarray, sigma: float) -> np.ndarray:
    """Return a Gaussian blur of `image` to which only the pixels in `mask` contribute."""
    weights = mask.astype(np.float32)
    channel_index = np.s_[..., None] if image.ndim == 3 else ...
    total_weights = np.maximum(cv2.GaussianBlur(weights, (0, 0), sigma), 1e-3)
    return cv2.GaussianBlur(image * weights[channel_index], (0, 0), sigma) / total_weights[channel_index]


def _compute_spot_features(full_crop: ImageCrop) -> np.ndarray:
    """Return percentiles of L*, a* and b*, and of their local contrast at three scales."""
    crop = full_crop.specimen_crop.limit_size(320)
    lab = to_lab(crop.rgb)
    mask = _get_mask(crop)
    responses = [lab, *(lab - _blur_within_mask(lab, mask, sigma) for sigma in (1.5, 4, 12))]
    sorted_values = np.sort(np.concatenate(responses, axis=2)[mask][::2].T)
    return sorted_values[:, _SPOT_PERCENTILES * (sorted_values.shape[1] - 1) // 100].ravel()


def _compute_hue_features(full_crop: ImageCrop) -> np.ndarray:
    """Return cumulative histograms of hue and lightness, weighted by chroma so that a grey tray or label counts little."""
    crop = full_crop.specimen_crop.limit_size(384)
    lightness, a_star, b_star = to_lab(crop.rgb)[_get_mask(crop)].T
    chroma = np.hypot(a_star, b_star)
    hue = (np.degrees(np.arctan2(b_star, a_star)) + 30) % 360
    features = []
    for chroma_threshold in (8, 16, 28):
        weights = (hue < _MAX_HUE_DEGREES) / (1 + np.exp((chroma_threshold - chroma) / 1.5))
        total_weight = weights.sum() + 1e-3 * len(weights)
        features.append(np.histogram(hue, 28, (0, _MAX_HUE_DEGREES), weights=weights)[0].cumsum()[2:-4] / total_weight)
        features.append(np.histogram(lightness, 8, (10, 90), weights=weights)[0].cumsum()[:-1] / total_weight)
        features.append([np.sqrt(weights.mean())])
    return np.concatenate(features)


def _compute_size_features(full_crop: ImageCrop) -> np.ndarray:
    """Return the specimen's area, axes and volume estimates in pixels, its aspect ratio and its compactness."""
    moments = cv2.moments(_get_mask(full_crop.specimen_crop).astype(np.uint8))
    area = moments["m00"]
    covariance = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / area
    minor, major = np.sqrt(np.linalg.eigvalsh(covariance) + 1 / 12)
    return np.array([area, area**1.5, minor, major, minor**2 * major, minor / major, area / (minor * major)])


def _compute_ridge_response(smoothed: np.ndarray, sigma: float) -> np.ndarray:
    """Return the strength of bright ridges in an image that has been blurred with `sigma`, from its Hessian."""
    xx, yy, xy = (
        cv2.GaussianBlur(cv2.Sobel(smoothed, cv2.CV_32F, x_order, 2 - x_order) / 4, (0, 0), 1.5 * sigma)
        for x_order in (2, 0, 1)
    )
    return 6 * sigma**2 * np.minimum(cv2.magnitude(xx - yy, 2 * xy), np.maximum(-2 * (xx + yy), 0))


def _compute_streak_features(full_crop: ImageCrop) -> np.ndarray:
    """Return the fractions of the specimen in pale flecks and ridges at five contrasts: all, and the large ones only."""
    crop = full_crop.specimen_crop.limit_size(800)
    eroded_mask = _erode_mask(crop) > 0
    mask = eroded_mask if eroded_mask.any() else _get_mask(crop)
    log_lightness = 50 * np.log(to_lab(crop.rgb)[..., 0] + 10)
    local_contrast = (log_lightness - _blur_within_mask(log_lightness, mask, 10)) * mask
    responses = [cv2.medianBlur(local_contrast, 5)]
    for sigma in (1, 2):
        smoothed = cv2.GaussianBlur(local_contrast, (0, 0), sigma)
        responses += [smoothed, _compute_ridge_response(smoothed, sigma)]
    total_areas = []
    for response, threshold in product(responses, (1.5, 2.5, 4, 6, 9)):
        streak_mask = (response > threshold) & mask
        areas = np.bincount(cv2.connectedComponents(streak_mask.view(np.uint8))[1][streak_mask])
        total_areas += [areas.sum(), areas[areas >= _MIN_LARGE_STREAK_AREA_PX].sum()]
    return np.array(total_areas) / mask.sum()


def _compute_exposure_features(full_crop: ImageCrop) -> np.ndarray:
    """Return the specimen's sharpness (fine over coarse detail), its median grey level and its fraction of clipped pixels."""
    crop = full_crop.specimen_crop.limit_size(512)
    grey = cv2.cvtColor(crop.rgb, cv2.COLOR_RGB2GRAY)
    eroded_mask = _erode_mask(crop)
    mask = eroded_mask if eroded_mask.any() else None
    blurs = [cv2.GaussianBlur(grey.astype(np.float32), (0, 0), sigma) for sigma in (0.7, 1.4, 4)]
    fine_detail, coarse_detail = (cv2.norm(first, second, cv2.NORM_L2, mask) for first, second in pairwise(blurs))
    cumulative_counts = cv2.calcHist([grey], [0], mask, [256], [0, 256]).ravel().cumsum()
    median_grey = np.searchsorted(cumulative_counts, cumulative_counts[-1] / 2)
    clipped_fraction = 1 - cumulative_counts[_MAX_UNCLIPPED_GREY] / cumulative_counts[-1]
    return np.array([fine_detail / (coarse_detail + 1e-6), median_grey, clipped_fraction])


HANDCRAFTED_EXTRACTORS = {
    "exposure": FeatureExtractor(_compute_exposure_features),
    "spots": FeatureExtractor(_compute_spot_features),
    "hues": FeatureExtractor(_compute_hue_features),
    "size": FeatureExtractor(_compute_size_features),
    "streaks": FeatureExtractor(_compute_streak_features),
}
