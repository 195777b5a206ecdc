"""The declarations of registered methods, and the validation of their settings."""

import pytest

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import Task
from foodqc.learn.registry import create_method, create_regressor, get_methods
from foodqc.learn.settings import list_settings


@pytest.mark.parametrize(
    ("method_name", "settings", "expected_message"),
    [
        ("shallow-cnn", {"layers": 3}, "no setting “layers”"),
        ("shallow-cnn", {"filters": 0}, "“filters” must be a whole number from 1 to 128; got “0”"),
        ("shallow-cnn", {"filters": 2.5}, "1 to 128"),
        ("shallow-cnn", {"filters": True}, "1 to 128"),
        ("shallow-cnn", {"layout": "x"}, "CMCM"),
        ("resnet18-head", {"balance": "maybe"}, "one of: true, false"),
    ],
)
def test_create_method_with_invalid_setting_is_rejected(method_name, settings, expected_message):
    with pytest.raises(FoodQCError, match=expected_message):
        create_regressor(method_name, settings)


def test_create_method_converts_settings_to_their_declared_types():
    method = create_regressor("resnet18-head", {"input_px": 160, "hidden": " 32 ", "balance": "True"})
    assert method.get_settings() == {"input_px": "160", "hidden": 32, "balance": True}


@pytest.mark.parametrize("task", Task)
def test_methods_of_task_have_distinct_display_names(task):
    methods = get_methods(task)
    assert len({method.display_name for method in methods.values()}) == len(methods)


@pytest.mark.parametrize("task", Task)
def test_default_settings_pass_their_own_validation(task):
    for name, method_class in get_methods(task).items():
        defaults = {setting.name: setting.default for setting in list_settings(method_class)}
        assert create_method(task, name, defaults).get_settings() == defaults
