"""First-order and Haralick features, against SciPy and scikit-image."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import shannon_entropy

from foodqc.measure.texture import compute_first_order_features, compute_haralick_features


def create_noise_image(seed, *shape):
    """Return levels from 1 to 255, so that 0 can mark masked pixels."""
    return np.random.default_rng(seed).normal(120, 30, shape).clip(1, 255).astype(np.uint8)


def compute_reference_haralick(grey, ignore_zero=False):
    rows = []
    for distance in (1, 2, 3):
        axial = graycomatrix(grey, [distance], [0, np.pi / 2], symmetric=True)
        diagonal = graycomatrix(grey, [distance * 2**0.5], [np.pi / 4, 3 * np.pi / 4], symmetric=True)
        pooled = (axial + diagonal).sum(axis=3, keepdims=True)
        if ignore_zero:
            pooled[0] = 0
            pooled[:, 0] = 0
        rows.append([graycoprops(pooled, name)[0, 0] for name in ("contrast", "homogeneity", "correlation", "energy")])
    return rows


@given(st.integers(0, 99), st.integers(5, 40), st.integers(5, 40))
def test_haralick_features_match_scikit_image(seed, height, width):
    grey = create_noise_image(seed, height, width)
    np.testing.assert_allclose(compute_haralick_features(grey), compute_reference_haralick(grey), rtol=1e-9, atol=1e-12)


def test_haralick_features_with_mask_count_only_pairs_inside():
    grey = create_noise_image(0, 30, 40)
    mask = create_noise_image(1, 30, 40) > 105
    expected = compute_reference_haralick(grey * mask, ignore_zero=True)
    np.testing.assert_allclose(compute_haralick_features(grey, mask), expected, rtol=1e-9)


def test_first_order_features_with_mask_match_scipy():
    rgb = create_noise_image(0, 30, 40, 3)
    mask = create_noise_image(1, 30, 40) > 105
    expected = [
        [levels.mean(), levels.var(), stats.skew(levels), stats.kurtosis(levels, fisher=False), shannon_entropy(levels)]
        for levels in rgb[mask].T.astype(float)
    ]
    np.testing.assert_allclose(compute_first_order_features(rgb, mask), expected, rtol=1e-9)


@pytest.mark.parametrize("shape", [(20, 20), (1, 1), (2, 9)])
def test_features_of_constant_or_tiny_image_are_finite(shape):
    grey = np.full(shape, 7, np.uint8)
    assert np.isfinite(compute_haralick_features(grey)).all()
    assert np.isfinite(compute_first_order_features(grey)).all()
