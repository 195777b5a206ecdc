"""The registry of panel test types. Every module of this package is imported on first use."""

import pkgutil
from functools import cache
from importlib import import_module

from django.core.exceptions import ImproperlyConfigured

from webapp.panels import test_types
from webapp.panels.models import Panel
from webapp.panels.test_types.base import PanelTestType

TEST_TYPES: dict[str, PanelTestType] = {}


def register_test_type[T: PanelTestType](test_type_class: type[T]) -> type[T]:
    """Register an instance of the decorated class under its `key`."""
    if test_type_class.key in TEST_TYPES:
        raise ImproperlyConfigured(f"A panel test type with key {test_type_class.key!r} is already registered.")
    TEST_TYPES[test_type_class.key] = test_type_class()
    return test_type_class


@cache
def _import_test_type_modules() -> None:
    for module in pkgutil.iter_modules(test_types.__path__):
        import_module(f"{test_types.__name__}.{module.name}")


def list_test_types() -> list[PanelTestType]:
    """Return every registered test type, ordered by key."""
    _import_test_type_modules()
    return [TEST_TYPES[key] for key in sorted(TEST_TYPES)]


def list_test_type_choices() -> list[tuple[str, str]]:
    """Return the (key, label) pairs for a form or serializer field."""
    return [(test_type.key, test_type.label) for test_type in list_test_types()]


def get_test_type(panel: Panel) -> PanelTestType:
    """Return the test type that `panel.kind` names."""
    _import_test_type_modules()
    return TEST_TYPES[panel.kind]
