"""Model files that earlier releases exported give their stored predictions, on the CPU and on a GPU."""

import json

import numpy as np
import pytest
import shapely
import torch

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import Task
from foodqc.learn.registry import get_methods
from tests.fixtures.predictions import FIXTURE_DIRECTORY, compute_predictions, open_model

MODEL_PATHS = sorted(FIXTURE_DIRECTORY.glob("*/models/*.foodqc.xz"))
RELATIVE_TOLERANCE = 0.03 if torch.cuda.is_available() else 1e-3
"""A GPU computes in bfloat16 or TF32."""
FROZEN_BACKBONE_MODELS = ("regress-auto", "regress-resnet18-head")
"""These need their pretrained weights to predict. Fine-tuned networks store all their weights."""


def get_model_name(path):
    return path.name.removesuffix(".foodqc.xz")


def assert_same_outlines(actual, expected):
    assert [label for label, _ in actual] == [label for label, _ in expected] != []
    actual_union = shapely.union_all([shapely.from_wkt(wkt) for _, wkt in actual])
    expected_union = shapely.union_all([shapely.from_wkt(wkt) for _, wkt in expected])
    assert (actual_union ^ expected_union).area < 5 * RELATIVE_TOLERANCE * expected_union.area


def assert_same_prediction(actual, expected):
    for name, expected_value in expected.items():
        if name == "outlines":
            assert_same_outlines(actual[name], expected_value)
        elif name == "probabilities":
            np.testing.assert_allclose(actual[name], expected_value, atol=RELATIVE_TOLERANCE)
        elif isinstance(expected_value, float):
            assert actual[name] == pytest.approx(expected_value, rel=RELATIVE_TOLERANCE), name
        else:
            assert actual[name] == expected_value, name


def test_every_method_has_stored_model():
    method_names = {f"{task}-{name}" for task in Task for name in get_methods(task)}
    assert method_names <= set(map(get_model_name, MODEL_PATHS)), "Run python -m tests.fixtures.generate_models"


@pytest.mark.parametrize("path", MODEL_PATHS, ids=lambda path: f"{path.parents[1].name}-{get_model_name(path)}")
def test_stored_model_gives_stored_predictions(path, require_weights):
    package = open_model(path)
    if package.about["method"] in ("texture-m5", "texture-cubist"):
        pytest.importorskip("cubist")
    if get_model_name(path) in FROZEN_BACKBONE_MODELS:
        for repository in package.model.method.get_pretrained_hashes():
            require_weights(repository)
    stored_predictions = json.loads(path.with_name(f"{get_model_name(path)}.json").read_text())
    for actual, expected in zip(compute_predictions(package, path.parents[1]), stored_predictions, strict=True):
        assert_same_prediction(actual, expected)


def test_predict_with_negative_scale_is_rejected():
    model = open_model(FIXTURE_DIRECTORY / "0.2.0/models/regress-texture-svr.foodqc.xz")
    with pytest.raises(FoodQCError, match="scale must be between"):
        model.predict(FIXTURE_DIRECTORY / "0.2.0/photos/steak.jpg", px_per_mm=-1)
