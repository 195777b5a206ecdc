"""The contract and the registry of measurement kinds.

A kind is a module of this package that has a `@register_kind` class, plus the template
`templates/measurements/kinds/NAME.html`, which extends `measurements/preview.html`. Its pages, form, API, job,
command options and metrics are derived from that class. Modules of this package must not import Django, because
`foodqc measure` runs without it.
"""

import json
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, Literal

from foodqc.errors import validate_choice
from foodqc.schema import Schema
from webapp.measurements import kinds

if TYPE_CHECKING:
    import numpy as np

    from foodqc.imaging.read import DecodedImage
    from foodqc.io.files import File

DEFAULT_KIND_NAME = "pores"
"""The kind that the routes and commands without a kind's name refer to."""

type MeasuredValues = dict[str, float | None]
"""Values by metric name. A name ends in its unit, if it has one: `_pct`, `_mm2`, `_mm` or `_px`."""

_UNITS_BY_SUFFIX = {"pct": "%", "mm2": "mm²", "mm": "mm", "px": "px"}


@dataclass(frozen=True)
class MetricDefinition:
    """How to display and compare one of the values that a kind measures."""

    name: str
    label: str
    unit: str
    direction: Literal["higher", "lower"] = "higher"
    """The direction that a ranking suggests as better."""
    field_cv_quantity: str = ""
    """If the metric is the CV of a quantity between the fields of an image, the label of that quantity."""
    has_image_cv: bool = False
    """Whether the evenness page shows the metric's CV between a product's images."""

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


@dataclass(frozen=True)
class Preview:
    """What the settings page shows for one image."""

    overlay_rgb: np.ndarray
    """A uint8 array of shape (height, width, 3) that shows what was measured."""
    values: MeasuredValues
    """Equal to the result of `measure_file` for the same image and settings."""
    size_class_counts: Mapping[int, int] = field(default_factory=dict)
    """The number of objects in each size class. Class n starts at 2ⁿ mm², or at 2ⁿ px if there is no scale."""


class MeasurementKind[S: Schema](ABC):
    """A procedure that computes numbers from one image, with settings of type `S`."""

    name: ClassVar[str]
    """A lower-case word of at most 20 letters. It is stored with each measurement, and appears in URLs."""
    noun: ClassVar[str]
    """The form of `name` that precedes "settings" and "measurement"."""
    usage_hint: ClassVar[str]
    """One sentence that tells a user which foods the kind suits and how to start."""
    primary_metric: ClassVar[str]
    """The name of the metric that the results page offers to rank by."""
    negative_flags: ClassVar[Mapping[str, str]] = {}
    """The command flag that turns a bool setting off, for those where it is not `--no-NAME`."""
    settings_type: type[S]
    """Its fields must meet the requirements of `list_setting_fields`."""

    @abstractmethod
    def measure_file(self, file: File, settings: S, px_per_mm: float | None) -> MeasuredValues:
        """Measure one image file. Raise `FoodQCError`, naming `file.path`, if that is impossible.

        It runs in several threads at once. The metric names may depend only on `settings` and on whether there is a
        scale.
        """

    @abstractmethod
    def build_preview(self, image: DecodedImage, settings: S, px_per_mm: float | None) -> Preview:
        """Measure `image` at full resolution and draw the result."""

    def describe_metric(self, name: str) -> MetricDefinition:
        """Derive a metric's label and unit from its `name`."""
        stem, _, suffix = name.rpartition("_")
        unit = _UNITS_BY_SUFFIX.get(suffix, "")
        label = (stem if unit else name).replace("_", " ")
        return MetricDefinition(name, label[:1].upper() + label[1:], unit)

    def sort_metric_names(self, names: Iterable[str]) -> list[str]:
        """Return `names` in display order. PostgreSQL does not preserve the order of a JSON object's keys."""
        return sorted(names)

    def serialize_settings(self, settings: S) -> str:
        """Return the text that identifies `settings` in stored measurements. Any change of format invalidates them."""
        return json.dumps(settings.to_json_object(), sort_keys=True)

    def get_metric_key(self, metric_name: str) -> str:
        """Return the key by which rankings and limits refer to a metric."""
        return f"measurement:{metric_name}" if self.is_default else f"measurement:{self.name}:{metric_name}"

    @property
    def is_default(self) -> bool:
        return self.name == DEFAULT_KIND_NAME

    @property
    def results_url_name(self) -> str:
        return "results" if self.is_default else f"{self.name}-results"

    @property
    def template_name(self) -> str:
        return f"measurements/kinds/{self.name}.html"


_kinds_by_name: dict[str, MeasurementKind] = {}


def register_kind[K: MeasurementKind](kind_class: type[K]) -> type[K]:
    """Register an instance of the decorated class under its `name`."""
    if kind_class.name in _kinds_by_name:
        raise ValueError(f"A measurement kind with name={kind_class.name!r} is already registered.")
    _kinds_by_name[kind_class.name] = kind_class()
    return kind_class


@cache
def _import_kind_modules() -> None:
    for module in pkgutil.iter_modules(kinds.__path__):
        import_module(f"{kinds.__name__}.{module.name}")


def list_kinds() -> list[MeasurementKind]:
    """Return the registered kinds: the default one first, and the others by name."""
    _import_kind_modules()
    return sorted(_kinds_by_name.values(), key=lambda kind: (not kind.is_default, kind.name))


def get_kind(name: str) -> MeasurementKind:
    """Return the registered kind called `name`."""
    _import_kind_modules()
    validate_choice("kind", name, sorted(_kinds_by_name))
    return _kinds_by_name[name]
