"""Hooks and providers, and the dotted paths that the installed apps register with them."""

import inspect
import operator
import os
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import NamedTuple, Union, get_args, get_origin, get_type_hints

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

import webapp
from webapp.core.extensions import Hook, Provider


def create_extension_point(extension_class, *paths):
    extension_point = extension_class()
    for path in paths:
        extension_point.register(path)
    return extension_point


def test_hook_without_callbacks_returns_empty_list():
    assert Hook()(1, 2) == []


def test_hook_returns_results_in_registration_order():
    assert create_extension_point(Hook, "operator.sub", "operator.add")(5, 3) == [2, 8]


def test_hook_passes_keyword_arguments():
    assert create_extension_point(Hook, "builtins.int")("11", base=2) == [3]


def test_hook_with_path_registered_twice_calls_it_once():
    assert create_extension_point(Hook, "operator.add", "operator.add")(5, 3) == [8]


def test_hook_with_failing_callback_raises_before_later_callbacks():
    values = []
    with pytest.raises(IndexError):
        create_extension_point(Hook, "operator.getitem", "bisect.insort")(values, 0)
    assert values == []


def test_hook_imports_path_only_when_called():
    hook = create_extension_point(Hook, "webapp.missing_module.callback")
    with pytest.raises(ImportError, match="missing_module"):
        hook()


def test_provider_with_path_registered_twice_returns_implementation():
    assert create_extension_point(Provider, "operator.add", "operator.add").get() is operator.add


def test_provider_with_second_implementation_raises():
    with pytest.raises(ImproperlyConfigured, match=r"operator\.sub.*operator\.add"):
        create_extension_point(Provider, "operator.add", "operator.sub")


def test_provider_without_implementation_raises():
    with pytest.raises(ImproperlyConfigured, match="No installed app"):
        Provider().get()


@pytest.mark.once
def test_django_setup_imports_no_slow_library(tmp_path):
    """Every command pays for what `AppConfig.ready()` and the models import."""
    script = "import sys, django; django.setup(); print(*sys.modules)"
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "webapp.settings", "FOODQC_HOME": str(tmp_path)}
    module_names = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()
    assert "webapp.studies.hooks" in module_names
    assert not {"rest_framework.fields", "drf_spectacular.plumbing", "sklearn", "torch"}.intersection(module_names)


class Declaration(NamedTuple):
    extension_point: Hook | Provider
    type_arguments: tuple


def list_declarations(extension_class):
    """Return a test parameter for each instance of `extension_class` in a `hooks.py`. It must be annotated."""
    parameters = []
    for path in sorted(Path(webapp.__file__).parent.glob("*/hooks.py")):
        module = import_module(f"webapp.{path.parent.name}.hooks")
        annotations = get_type_hints(module)
        parameters += [
            pytest.param(Declaration(value, get_args(annotations[name])), id=f"{path.parent.name}.{name}")
            for name, value in vars(module).items()
            if isinstance(value, extension_class)
        ]
    assert parameters
    return parameters


def is_assignable(source, target):
    """Return whether a value of type `source` is also of type `target`. Type arguments are treated as covariant."""
    if target is object or source == target:
        return True
    if get_origin(source) in (Union, UnionType):
        return all(is_assignable(member, target) for member in get_args(source))
    if get_origin(target) in (Union, UnionType):
        return any(is_assignable(source, member) for member in get_args(target))
    is_subclass = issubclass(get_origin(source) or source, get_origin(target) or target)
    return is_subclass and all(map(is_assignable, get_args(source), get_args(target)))


def assert_signature_matches(function, argument_types, return_type):
    """Assert that `function` accepts positional arguments of `argument_types` and returns `return_type`."""
    annotations = get_type_hints(function)
    for name, argument_type in inspect.signature(function).bind(*argument_types).arguments.items():
        assert is_assignable(argument_type, annotations[name]), f"{function.__qualname__}: parameter {name}"
    assert is_assignable(annotations["return"], return_type or NoneType), f"{function.__qualname__}: return type"


@pytest.mark.parametrize(
    ("argument_types", "return_type"),
    [([], list[str]), ([str], list[str]), ([int | None], list[str]), ([int], list[int])],
    ids=["missing_argument", "wrong_type", "optional_argument", "wrong_return_type"],
)
def test_signature_check_with_mismatch_fails(argument_types, return_type):
    def list_names(count: int) -> list[str]:
        return [""] * count

    assert_signature_matches(list_names, [int], list[str])
    with pytest.raises((AssertionError, TypeError)):
        assert_signature_matches(list_names, argument_types, return_type)


@pytest.mark.parametrize("declaration", list_declarations(Hook))
def test_registered_callbacks_match_hook_signature(declaration):
    assert declaration.extension_point.paths
    for path in declaration.extension_point.paths:
        assert_signature_matches(import_string(path), *declaration.type_arguments)


def assert_protocol_implemented(implementation, protocol):
    for name, declared_method in inspect.getmembers(protocol, inspect.isfunction):
        if name.startswith("_"):
            continue
        method = getattr(implementation, name)
        parameter_types = get_type_hints(declared_method)
        return_type = parameter_types.pop("return")
        assert list(inspect.signature(method).parameters) == list(parameter_types), name
        assert_signature_matches(method, parameter_types.values(), return_type)


@pytest.mark.parametrize("declaration", list_declarations(Provider))
def test_registered_implementation_matches_provider_type(declaration):
    (declared_type,) = declaration.type_arguments
    implementation = declaration.extension_point.get()
    if get_origin(declared_type) is Callable:
        assert_signature_matches(implementation, *get_args(declared_type))
    else:
        assert_protocol_implemented(implementation, declared_type)
