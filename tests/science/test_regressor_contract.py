"""The contract of every regression method. Registering a method adds it to these tests."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from foodqc.io.files import File
from foodqc.learn.contracts import Task
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.export.serialization import deserialize_model, serialize_model
from foodqc.learn.registry import create_regressor, get_methods
from foodqc.learn.tasks.regression.model import RegressionModel
from foodqc.runtime import pretrained
from foodqc.synthetic.sauce import generate_sauce
from tests.factories import encode_image


@dataclass(frozen=True)
class MethodCase:
    name: str
    settings: dict = field(default_factory=dict)
    time_budget_minutes: float | None = None


TRAINING_VALUES = np.linspace(0, 1, 20)
TEST_VALUES = np.array([0.1, 0.2, 0.8, 0.9])
SMALL_PATCHES = {"patch_px": 40}
REDUCED_CASES = [
    MethodCase("densenet", SMALL_PATCHES, 1),
    MethodCase("resnet18", SMALL_PATCHES, 0.4),
    MethodCase("resnet50", SMALL_PATCHES, 1),
    *(
        MethodCase("shallow-cnn", SMALL_PATCHES | {"layout": layout}, 0.4)
        for layout in ("CMCM", "MCCC", "CCCM", "CCCC")
    ),
    MethodCase("resnet18-head", {"input_px": 160}, 0.2),
    MethodCase("texture-linear", {"features": "means"}),
]
"""For methods whose defaults would be slow. The others run with their defaults."""
CASES = REDUCED_CASES + [
    MethodCase(name) for name in get_methods(Task.REGRESSION) if all(case.name != name for case in REDUCED_CASES)
]


def create_sauce_inputs(concentrations, first_seed):
    inputs = []
    for index, concentration in enumerate(concentrations):
        image = encode_image(generate_sauce(first_seed + index, concentration=concentration, size_px=200))
        readings = (50 - 9 * concentration, 20 + 9 * concentration, index % 3)
        inputs.append(ModelInput(File.from_bytes("sauce.png", image), str(index), readings=readings))
    return inputs


@pytest.fixture(scope="module")
def training_inputs():
    return create_sauce_inputs(TRAINING_VALUES, 0)


@pytest.fixture(scope="module")
def new_inputs():
    return create_sauce_inputs(TEST_VALUES, 100)


@pytest.fixture(scope="module", params=CASES, ids=lambda case: case.name + case.settings.get("layout", ""))
def regressor(request, training_inputs, require_weights):
    case = request.param
    method = create_regressor(case.name, case.settings)
    if case.name in ("texture-m5", "texture-cubist"):
        pytest.importorskip("cubist")
    repository = pretrained.RESNET18 if case.name == "resnet18-head" else getattr(method, "repository", None)
    if repository:
        require_weights(repository)
    return method.fit(training_inputs, TRAINING_VALUES, RunContext(time_budget_minutes=case.time_budget_minutes))


def test_regressor_on_new_sauces_beats_mean_baseline(regressor, new_inputs):
    baseline_mae = np.abs(TRAINING_VALUES.mean() - TEST_VALUES).mean()
    assert np.abs(regressor.predict(new_inputs, RunContext()) - TEST_VALUES).mean() < 0.6 * baseline_mae


def test_regressor_prediction_is_independent_of_batch(regressor, new_inputs):
    expected = regressor.predict(new_inputs[:3], RunContext())[0]
    assert regressor.predict(new_inputs[:1], RunContext())[0] == pytest.approx(expected, abs=1e-4)


def test_regressor_after_serialization_gives_identical_prediction(regressor, new_inputs):
    data = serialize_model(RegressionModel(regressor, 1.0, [], 0, (None, None), (0, 1)))
    expected = regressor.predict(new_inputs[:1], RunContext())
    np.testing.assert_array_equal(deserialize_model(data).regressor.predict(new_inputs[:1], RunContext()), expected)
