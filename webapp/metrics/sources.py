"""The description of a metric and of its values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


class SampleValue(NamedTuple):
    """A metric's value for one sample, and one of the images that it was computed from."""

    value: float
    image_id: int | None


@dataclass(frozen=True, kw_only=True)
class MetricSource:
    """A metric with one value per sample. Instances are hashable, so they can be cache keys."""

    key: str
    """Stored in rankings and limits, so it must never change."""
    group: str
    """The heading under which menus list the metric."""
    label: str
    unit: str
    direction: str
    target: float | None = None
    load_values: Callable[[], dict[int, SampleValue]] = field(compare=False)
    """Returns the values by sample id. The images of a sample are averaged, so that each sample counts once."""
    provenance: str
    """Where the values come from, including the settings or the model version that produced them."""
    url: str
    attribute_id: int | None = None
    """The attribute that the values are scores, readings or estimates of."""
    is_estimate: bool = False

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label
