"""The registry of methods, by task and name. A method is one module in its task's package under `estimators`."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import Classifier, Method, Regressor, Segmenter, Task
from foodqc.learn.settings import list_settings
from foodqc.learn.stored_schema import register_serializable

DEFAULT_METHOD = "auto"

_METHODS: dict[Task, dict[str, type[Method]]] = {task: {} for task in Task}


def register_method[M: type[Method]](method_class: M) -> M:
    """Class decorator: offer the method for training, and allow it in model files."""
    setting_names = [setting.name for setting in list_settings(method_class)]
    register_serializable(f"{method_class.task}/{method_class.name}", setting_names)(method_class)
    _METHODS[method_class.task][method_class.name] = method_class
    return method_class


@cache
def import_methods(task: Task) -> None:
    """Import every module in the package of `task`, which registers its methods.

    The web server lists methods too, so these modules import torch and scikit-learn only inside functions.
    """
    package = importlib.import_module(f"foodqc.learn.estimators.{task.name.lower()}")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")


def get_methods(task: str) -> dict[str, type[Method]]:
    """Return the method classes of `task` by name: `DEFAULT_METHOD` first, then in alphabetical order."""
    import_methods(Task(task))
    methods = _METHODS[Task(task)]
    return {name: methods[name] for name in sorted(methods, key=lambda name: (name != DEFAULT_METHOD, name))}


def create_method(task: str, name: str, settings: Mapping[str, object] | None = None) -> Method:
    """Return an unfitted method. Raise `FoodQCError` if `name` is unknown or `settings` are invalid."""
    methods = get_methods(task)
    if name not in methods:
        raise FoodQCError(f"There is no method “{name}” for this target. Choose from: {', '.join(methods)}.")
    raw_values = settings or {}
    declared_settings = {setting.name: setting for setting in list_settings(methods[name])}
    unknown_names = raw_values.keys() - declared_settings.keys()
    if unknown_names:
        available_names = ", ".join(declared_settings) or "none"
        raise FoodQCError(f"{name} has no setting “{min(unknown_names)}”. Its settings: {available_names}.")
    return methods[name](**{key: declared_settings[key].parse_value(value) for key, value in raw_values.items()})


def create_regressor(name: str, settings: Mapping[str, object] | None = None) -> Regressor:
    """Return an unfitted regression method."""
    method = create_method(Task.REGRESSION, name, settings)
    assert isinstance(method, Regressor)
    return method


def create_segmenter(name: str, settings: Mapping[str, object] | None = None) -> Segmenter:
    """Return an unfitted segmentation method."""
    method = create_method(Task.SEGMENTATION, name, settings)
    assert isinstance(method, Segmenter)
    return method


def create_classifier(name: str, settings: Mapping[str, object] | None = None) -> Classifier:
    """Return an unfitted classification method."""
    method = create_method(Task.CLASSIFICATION, name, settings)
    assert isinstance(method, Classifier)
    return method
