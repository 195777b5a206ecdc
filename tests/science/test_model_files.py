"""The model file format: stored fields, the upgrade from format 1, and invalid files."""

import json
import pickle

import numpy as np
import pytest
import safetensors.numpy

from foodqc.errors import FoodQCError
from foodqc.learn.container import FORMAT_VERSION, decode_container, encode_container
from foodqc.learn.contracts import Task
from foodqc.learn.estimators.image_quality import ImageQualityCheck
from foodqc.learn.estimators.scaling import FeatureScaler
from foodqc.learn.export.serialization import deserialize_model
from foodqc.learn.registry import import_methods
from foodqc.learn.stored_schema import SCHEMAS_BY_TAG
from tests.fixtures.predictions import FIXTURE_DIRECTORY

QUALITY_CHECK = ImageQualityCheck(0.1, 20, 200, 0.3, None)
FORMAT_1_STATE = {"least_sharpness": 0.1, "darkest": 20, "brightest": 200, "most_burnt_out": 0.3, "novelty": None}


def build_file(format_version, tag, state):
    manifest = {"format": format_version, "model": {"$class": tag, "state": state}}
    return safetensors.numpy.save({}, metadata={"foodqc": json.dumps(manifest)})


def test_decode_format_1_maps_old_keys_to_attributes():
    assert decode_container(build_file(1, "screen", FORMAT_1_STATE)) == QUALITY_CHECK


@pytest.mark.parametrize(
    ("optional_state", "expected_hashes"), [({}, {}), ({"started_from_": {"alexnet": "7b"}}, {"alexnet": "7b"})]
)
def test_decode_format_1_alexnet_has_pretrained_hashes_only_if_stored(optional_state, expected_hashes):
    import_methods(Task.CLASSIFICATION)
    state = {"weights": "imagenet", "scaler_": None, "classes_": ["a", "b"], "weight_": [[1]], "bias_": [0]}
    method = decode_container(build_file(1, "classify/alexnet", state | optional_state))
    assert method.get_pretrained_hashes() == expected_hashes


def test_decode_restores_encoded_instances_and_arrays():
    decoded = decode_container(encode_container({"check": QUALITY_CHECK, "array": np.eye(2, dtype=np.float32)}))
    assert decoded["check"] == QUALITY_CHECK
    np.testing.assert_array_equal(decoded["array"], np.eye(2, dtype=np.float32), strict=True)


@pytest.mark.parametrize(
    ("format_version", "tag", "state", "expected_message"),
    [
        (1, "screen", {"least_sharpness": 0.1}, "the field 'darkest' of the class 'screen' is missing"),
        (1, "screen", FORMAT_1_STATE | {"colour": 1}, "the class 'screen' has no field 'colour'"),
        (2, "screen", FORMAT_1_STATE, "the class 'screen' has no field 'brightest'"),
        (2, "filter", {}, "the class 'filter' is unknown"),
        (2, "screen", 7, "not a FoodQC model file"),
        (FORMAT_VERSION + 1, "screen", {}, "newer FoodQC"),
    ],
)
def test_decode_invalid_file_names_the_fault(format_version, tag, state, expected_message):
    with pytest.raises(FoodQCError, match=expected_message):
        decode_container(build_file(format_version, tag, state))


def test_deserialize_model_from_pickle_is_rejected():
    with pytest.raises(FoodQCError, match="not a FoodQC model"):
        deserialize_model(pickle.dumps({"format": 1}))


def test_deserialize_model_from_other_stored_class_is_rejected():
    with pytest.raises(FoodQCError, match="it holds an instance of ImageQualityCheck"):
        deserialize_model(encode_container(QUALITY_CHECK))


def test_encode_instance_with_undeclared_attribute_raises():
    scaler = FeatureScaler(np.zeros(1), np.ones(1))
    scaler.offset = 1
    with pytest.raises(TypeError, match=r"does not declare \['offset'\]"):
        encode_container(scaler)


def test_stored_classes_still_read_their_recorded_format_2_keys():
    """Add each new class to the JSON file. Never edit an entry: files with those keys exist."""
    for task in Task:
        import_methods(task)
    recorded_keys = json.loads((FIXTURE_DIRECTORY / "format-2-keys.json").read_text())
    assert SCHEMAS_BY_TAG.keys() == recorded_keys.keys()
    for tag, schema in SCHEMAS_BY_TAG.items():
        declared_keys = {field.get_key(2) for field in schema.fields}
        required_keys = {field.get_key(2) for field in schema.fields if field.is_required}
        assert required_keys <= set(recorded_keys[tag]) <= declared_keys, tag
