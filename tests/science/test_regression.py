"""Training and explaining regression models."""

import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foodqc.errors import FoodQCError
from foodqc.io.files import File
from foodqc.learn.contracts import Regressor
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.regression.auto import shrink_towards_grades
from foodqc.learn.evaluation.schemas import EvaluationGrade
from foodqc.learn.features.image_crop import load_crop
from foodqc.learn.registry import create_regressor
from foodqc.learn.tasks.regression.heat_map import compute_heat_map
from foodqc.learn.tasks.regression.training import train_regressor
from foodqc.runtime import pretrained
from foodqc.synthetic.crumb import generate_crumb
from tests.factories import create_noise_png, create_steak_jpeg, encode_image

FAT_PCT = np.linspace(2, 18, 24)


@dataclass
class LookupRegressor(Regressor):
    """Predicts the exact value for a sample that it was trained on, and -1 for any other."""

    def fit(self, inputs, values, context):
        self.values_by_sample_ = dict(zip((model_input.sample for model_input in inputs), values, strict=True))
        return self

    def predict(self, inputs, context):
        return np.array([self.values_by_sample_.get(model_input.sample, -1.0) for model_input in inputs])

    def extract_features(self, inputs, context):
        return [np.arange(len(inputs), dtype=float)[:, None]]


class BrightnessRegressor(LookupRegressor):
    def predict(self, inputs, context):
        return np.array([load_crop(model_input, context).rgb.mean() for model_input in inputs])


def create_steak_input(seed, fat_pct):
    return ModelInput(File.from_bytes(f"{seed}.jpg", create_steak_jpeg(seed, fat_pct)), str(seed))


def create_noise_input(seed, sample=""):
    return ModelInput(File.from_bytes("noise.png", create_noise_png(seed)), sample)


@pytest.fixture(scope="module")
def steaks():
    return [create_steak_input(seed, fat_pct) for seed, fat_pct in enumerate(FAT_PCT)]


@pytest.fixture(scope="module")
def shared_cache():
    return {}


@pytest.fixture(scope="module", params=["auto", "texture-svr"])
def training_result(request, steaks, shared_cache):
    return train_regressor(create_regressor(request.param), steaks, FAT_PCT, RunContext(cache=shared_cache), (0, 100))


@pytest.fixture
def dinov2_regressor(steaks, shared_cache, require_weights):
    require_weights(pretrained.DINOV2)
    return create_regressor("auto").fit(steaks[:12], FAT_PCT[:12], RunContext(cache=shared_cache))


def test_training_on_learnable_values_is_graded_usable(training_result):
    assert training_result.evaluation.verdict == "Usable for screening"
    assert training_result.evaluation.grade is EvaluationGrade.USABLE


def test_estimate_of_new_steak_is_unflagged_and_covers_true_value(training_result):
    [estimate] = training_result.model.predict([create_steak_input(100, 9)])
    assert estimate.unfamiliar is False
    assert estimate.low < 9 < estimate.high


def test_estimate_of_another_food_is_flagged_unfamiliar(training_result):
    bread = ModelInput(File.from_bytes("bread.png", encode_image(generate_crumb(0, size_px=200).rgb)))
    [estimate] = training_result.model.predict([bread])
    assert estimate.unfamiliar is True


@pytest.mark.parametrize("seed", range(3))
def test_training_on_shuffled_values_is_graded_weak(steaks, shared_cache, seed):
    shuffled_values = np.random.default_rng(seed).permutation(FAT_PCT)
    result = train_regressor(create_regressor("auto"), steaks, shuffled_values, RunContext(cache=shared_cache))
    assert result.evaluation.verdict == "Weak: no better than guessing"
    assert result.evaluation.is_weak


def test_cross_validation_with_several_images_per_sample_never_tests_on_training_sample():
    inputs = [create_noise_input(index, str(index % 12)) for index in range(48)]
    result = train_regressor(LookupRegressor(), inputs, np.arange(48.0) % 12, RunContext())
    assert {estimate.value for estimate in result.held_out_estimates} == {-1}
    assert result.evaluation.sample_count == 12


def test_training_on_images_without_samples_adds_note():
    inputs = [create_noise_input(index) for index in range(12)]
    result = train_regressor(LookupRegressor(), inputs, np.arange(12.0), RunContext())
    assert "12 of 12 photos have no sample" in result.evaluation.notes[0]


def test_training_on_nine_samples_is_rejected(steaks):
    with pytest.raises(FoodQCError, match="at least 10 samples"):
        train_regressor(LookupRegressor(), steaks[:9], FAT_PCT[:9], RunContext())


def test_training_on_constant_target_is_rejected(steaks):
    with pytest.raises(FoodQCError, match="same value"):
        train_regressor(LookupRegressor(), steaks, np.ones(24), RunContext())


def test_training_with_non_finite_estimates_is_rejected(steaks):
    class DivergingRegressor(LookupRegressor):
        name = "diverging"

        def predict(self, inputs, context):
            return np.full(len(inputs), np.nan)

    with pytest.raises(FoodQCError, match="diverging diverged"):
        train_regressor(DivergingRegressor(), steaks, FAT_PCT, RunContext())


def test_auto_without_pretrained_weights_learns_and_adds_note(steaks, without_weights):
    evaluation = train_regressor(create_regressor("auto"), steaks, FAT_PCT, RunContext()).evaluation
    assert "could not be downloaded" in evaluation.notes[-1]
    assert evaluation.metrics.mae < 0.5 * evaluation.baseline.mae


def test_auto_with_small_time_budget_omits_network_and_adds_note(steaks):
    context = RunContext(time_budget_minutes=0.05)
    regressor = create_regressor("auto").fit(steaks, FAT_PCT, context)
    assert not regressor.get_pretrained_hashes()
    assert "time budget" in context.notes[0]


def test_prediction_with_different_pretrained_weights_is_rejected(dinov2_regressor, steaks, shared_cache):
    dinov2_regressor.pretrained_hashes_[pretrained.DINOV2] = "0" * 64
    with pytest.raises(FoodQCError, match="not those that this model was trained with"):
        dinov2_regressor.predict(steaks[:1], RunContext(cache=shared_cache))


def test_prediction_without_pretrained_weights_is_rejected(dinov2_regressor, steaks, request):
    request.getfixturevalue("without_weights")
    with pytest.raises(pretrained.WeightsUnavailable):
        dinov2_regressor.predict(steaks[:1], RunContext())


def test_prediction_with_features_cached_on_disk_does_not_read_image(steaks, tmp_path):
    regressor = create_regressor("texture-svr").fit(steaks, FAT_PCT, RunContext(cache_directory=tmp_path))
    deleted_image = ModelInput(File("deleted.jpg", (tmp_path / "deleted").open, 1, steaks[0].file.sha256))
    expected = regressor.predict(steaks[:1], RunContext())
    assert regressor.predict([deleted_image], RunContext(cache_directory=tmp_path)) == expected


@given(st.lists(st.floats(-2, 9), min_size=2, max_size=30))
def test_shrink_towards_grades_preserves_order_and_never_moves_away_from_grades(predictions):
    grades = np.array([0, 1, 2, 4, 7.0])
    predictions = np.sort(predictions)
    shrunk = shrink_towards_grades(grades, predictions)
    assert (np.diff(shrunk) >= -1e-9).all()
    original_distances = np.abs(predictions[:, None] - grades).min(axis=1)
    assert (np.abs(shrunk[:, None] - grades).min(axis=1) <= original_distances + 1e-9).all()


def test_resnet18_head_on_new_images_stays_near_training_scale(steaks, require_weights):
    require_weights(pretrained.RESNET18)
    regressor = create_regressor("resnet18-head", {"input_px": 160})
    regressor.fit(steaks, FAT_PCT, RunContext(time_budget_minutes=0.2))
    true_values = np.array([3, 5, 7, 13, 15, 17])
    new_steaks = [create_steak_input(100 + index, fat_pct) for index, fat_pct in enumerate(true_values)]
    assert np.abs(regressor.predict(new_steaks, RunContext()) - true_values).mean() < 3.5


def test_heat_map_of_brightness_regressor_peaks_at_bright_square():
    rgb = np.random.default_rng(0).integers(0, 120, (200, 200, 3), np.uint8)
    rgb[45:75, 125:155] = 255
    image = ModelInput(File.from_bytes("square.png", encode_image(rgb)))
    effects = compute_heat_map(BrightnessRegressor(), image, RunContext()).effects
    assert np.unravel_index(effects.argmax(), effects.shape) == (1, 3)


def test_methods_and_backbones_import_without_django_or_libvips():
    code = """
import sys
sys.modules["django"] = sys.modules["pyvips"] = None
import foodqc.learn.features.backbones
from foodqc.learn.contracts import Task
from foodqc.learn.registry import get_methods
assert all(get_methods(task) for task in Task)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
