"""The ham marbling method: its pattern features, stored regressors and automatic squares."""

import numpy as np
import pytest
import pywt
from shapely import Polygon, box
from skimage.feature import local_binary_pattern
from skimage.filters import gabor
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression

from foodqc.errors import FoodQCError
from foodqc.imaging.ham import locate_muscle_squares
from foodqc.learn.estimators.tabular import fit_linear
from foodqc.learn.estimators.trees import TreeEnsemble
from foodqc.learn.features.ham import HAM_EXTRACTORS
from foodqc.learn.features.image_crop import ImageCrop
from foodqc.measure import patterns
from foodqc.synthetic.ham import generate_ham_slice

GREY = np.random.default_rng(0).integers(0, 256, (96, 112), np.uint8)
TRAINING_ROWS, TEST_ROWS = np.split(np.random.default_rng(0).normal(size=(90, 4)), [60])
TARGETS = TRAINING_ROWS[:, 0] * TRAINING_ROWS[:, 1] + TRAINING_ROWS[:, 2]


def test_lbp_features_match_scikit_image():
    expected = []
    for point_count, radius in patterns.LBP_RINGS:
        codes = local_binary_pattern(GREY, point_count, radius, "uniform")[radius:-radius, radius:-radius].astype(int)
        expected.extend(np.bincount(codes.ravel(), minlength=point_count + 2) / codes.size)
    np.testing.assert_allclose(patterns.compute_lbp_features(GREY), expected, atol=1e-3)


@pytest.mark.parametrize("wavelet", ["haar", "db2"])
def test_wavelet_features_match_pywavelets(wavelet):
    for level, features in enumerate(patterns.compute_wavelet_features(GREY, None, wavelet), start=1):
        approximation, details, *_ = pywt.wavedec2(GREY.astype(float), wavelet, level=level)
        expected = [[(band**2).mean(), (band**2).var()] for band in (approximation, *details)]
        np.testing.assert_allclose(features, expected)


def test_gabor_features_match_scikit_image():
    features = patterns.compute_gabor_features(GREY)
    for row, column in [(0, 0), (1, 1), (2, 4), (3, 3)]:
        angle = np.radians(patterns.GABOR_DEGREES[column])
        magnitude = np.hypot(*gabor(GREY.astype(float), 1 / patterns.GABOR_WAVELENGTHS[row], angle))
        np.testing.assert_allclose(features[row, column], [magnitude.mean(), magnitude.std()], rtol=1e-3)


@pytest.mark.parametrize("extractor_name", HAM_EXTRACTORS)
def test_ham_features_ignore_pixels_outside_mask(extractor_name):
    mask = np.hypot(*(np.indices((120, 120)) - 60)) < 55
    rgb = np.random.default_rng(1).integers(0, 256, (120, 120, 3), np.uint8)
    extractor = HAM_EXTRACTORS[extractor_name]
    on_noise = extractor.compute(ImageCrop(rgb, mask))
    on_black = extractor.compute(ImageCrop(rgb * mask[..., None], mask))
    np.testing.assert_allclose(on_noise, on_black, rtol=1e-5)


def test_stored_random_forest_matches_scikit_learn():
    forest = RandomForestRegressor(10, random_state=0).fit(TRAINING_ROWS, TARGETS)
    ensemble = TreeEnsemble.from_sklearn(forest.estimators_, 0.1)
    np.testing.assert_allclose(ensemble.predict(TEST_ROWS), forest.predict(TEST_ROWS))


def test_stored_boosted_trees_match_scikit_learn():
    booster = GradientBoostingRegressor(random_state=0).fit(TRAINING_ROWS, TARGETS)
    ensemble = TreeEnsemble.from_sklearn(booster.estimators_[:, 0], 0.1, TARGETS.mean())
    np.testing.assert_allclose(ensemble.predict(TEST_ROWS), booster.predict(TEST_ROWS))


def test_stored_linear_model_matches_scikit_learn():
    expected = LinearRegression().fit(TRAINING_ROWS, TARGETS).predict(TEST_ROWS)
    np.testing.assert_allclose(fit_linear(TRAINING_ROWS, TARGETS, None).predict(TEST_ROWS), expected, atol=1e-6)


@pytest.mark.parametrize("has_bone", [True, False])
@pytest.mark.parametrize("flipped_axes", [(), (0,), (1,), (0, 1)])
def test_muscle_squares_of_flipped_slice_lie_in_their_muscles(has_bone, flipped_axes):
    for seed in range(3):
        ham_slice = generate_ham_slice(seed, has_bone=has_bone)
        height, width = ham_slice.rgb.shape[:2]
        squares = locate_muscle_squares(np.ascontiguousarray(np.flip(ham_slice.rgb, flipped_axes)))
        for muscle, square in squares.items():
            x = width - square.x if 1 in flipped_axes else square.x
            y = height - square.y if 0 in flipped_axes else square.y
            radius = square.size_px / 2
            overlap = box(x - radius, y - radius, x + radius, y + radius) & Polygon(ham_slice.muscles[muscle])
            assert overlap.area > 0.6 * square.size_px**2, (seed, muscle)


def test_muscle_squares_without_slice_raise():
    with pytest.raises(FoodQCError, match="backdrop"):
        locate_muscle_squares(np.dstack([GREY] * 3))
