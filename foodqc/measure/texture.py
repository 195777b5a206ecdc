"""First-order and Haralick texture features, as the ham marbling method uses them.

Images are uint8. With a mask, only the pixels inside it count, and only the pairs that are both inside.
"""

import cv2
import numpy as np

_LEVELS = np.arange(256, dtype=np.float64)
_LEVEL_POWERS = _LEVELS[:, None] ** np.arange(3)


def compute_first_order_features(image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return channels × 5: mean, variance, skewness, kurtosis (3 for a normal distribution) and entropy in bits."""
    byte_mask = None if mask is None else mask.astype(np.uint8)
    histograms = [cv2.calcHist([channel], [0], byte_mask, [256], [0, 256]).ravel() for channel in cv2.split(image)]
    probabilities = np.stack(histograms).astype(np.float64)
    probabilities /= np.maximum(probabilities.sum(axis=1, keepdims=True), 1)
    mean = probabilities @ _LEVELS
    deviations = _LEVELS - mean[:, None]
    weighted_squares = probabilities * deviations * deviations
    variance = weighted_squares.sum(axis=1)
    nonzero_variance = np.where(variance > 1e-12, variance, np.inf)
    skewness = (weighted_squares * deviations).sum(axis=1) / nonzero_variance**1.5
    kurtosis = (weighted_squares * deviations * deviations).sum(axis=1) / nonzero_variance**2
    entropy = -(probabilities * np.log2(np.where(probabilities > 0, probabilities, 1))).sum(axis=1)
    return np.stack([mean, variance, skewness, kurtosis, entropy], axis=1)


def compute_haralick_features(grey: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Return 3 × 4: contrast, homogeneity, correlation and energy, at distances of 1, 2 and 3 px.

    Each row comes from the symmetric co-occurrence matrix of 256 levels, pooled over four directions.
    Homogeneity is Σ p / (1 + (i − j)²), and energy is √Σ p².
    """
    height, width = grey.shape
    features = np.zeros((3, 4))
    for distance in (1, 2, 3):
        reference_levels = []
        neighbour_levels = []
        for dy, dx in ((0, distance), (distance, 0), (distance, distance), (distance, -distance)):
            if dy >= height or abs(dx) >= width:
                continue
            reference_window = np.s_[: height - dy, max(0, -dx) : width - max(0, dx)]
            neighbour_window = np.s_[dy:, max(0, dx) : width - max(0, -dx)]
            pair_mask = ... if mask is None else mask[reference_window] & mask[neighbour_window]
            reference_levels.append(grey[reference_window][pair_mask].ravel())
            neighbour_levels.append(grey[neighbour_window][pair_mask].ravel())
        if sum(map(len, reference_levels)):
            pairs = np.concatenate(reference_levels), np.concatenate(neighbour_levels)
            features[distance - 1] = _compute_cooccurrence_features(*pairs)
    return features


def _compute_cooccurrence_features(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float, float]:
    """Return contrast, homogeneity, correlation and energy for the pairs of levels in `first` and `second`."""
    pair_count = len(first)
    lower_levels = np.minimum(first, second)
    differences = cv2.absdiff(first, second)
    # Unordered pairs are counted by difference and lower level, so the table has one row for each difference.
    row_count = int(differences.max()) + 1
    counts = cv2.calcHist([differences, lower_levels], [0, 1], None, [row_count, 256], [0, row_count, 0, 256])
    counts = counts.reshape(row_count, 256)
    row_differences = _LEVELS[:row_count]
    probabilities, first_moments, second_moments = (counts @ _LEVEL_POWERS / pair_count).T

    contrast = probabilities @ row_differences**2
    homogeneity = probabilities @ (1 / (1 + row_differences**2))
    mean = first_moments.sum() + probabilities @ row_differences / 2
    variance = second_moments.sum() + first_moments @ row_differences + contrast / 2 - mean**2
    correlation = 1 - contrast / (2 * variance) if variance > 1e-9 else 1.0
    sum_of_squares = (cv2.norm(counts, cv2.NORM_L2SQR) + cv2.norm(counts[0], cv2.NORM_L2SQR)) / 2
    return contrast, homogeneity, correlation, sum_of_squares**0.5 / pair_count
