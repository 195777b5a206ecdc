"""Chart specifications. `static/src/charts/specs.ts` declares the same JSON shapes, and the browser draws them."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import ConfigDict

from foodqc.schema import JsonObject, Schema


class ChartElement(Schema):
    """A chart or a part of one. A misspelt field is an error, since the browser would silently omit it."""

    model_config: ClassVar[ConfigDict] = ConfigDict(extra="forbid")


class ChartPoint(ChartElement):
    """One marker. The points of an `IntervalRow` have no `y`."""

    x: float
    y: float | None = None
    label: str | None = None
    url: str | None = None
    """The page that a click opens."""
    is_image: bool = False
    """Whether `url` is an image's page, whose thumbnail the tooltip then shows."""


class GuideLine(ChartElement):
    """A vertical line at `x`, or a horizontal line at `y`."""

    x: float | None = None
    y: float | None = None
    label: str = ""


class PointSeries(ChartElement):
    """Points that share a colour and a legend entry."""

    name: str
    points: Sequence[ChartPoint]
    is_joined: bool = False
    """Whether a line connects consecutive points."""


class ValueSeries(ChartElement):
    """One value for each category of a bar chart or axis of a radar chart. None is a missing value."""

    name: str
    values: Sequence[float | None]


class IntervalRow(ChartElement):
    """A mean with its interval, and optionally the individual values."""

    label: str
    mean: float
    low: float | None
    high: float | None
    note: str | None = None
    """Text beside the mean, such as significance letters."""
    url: str | None = None
    points: Sequence[ChartPoint] = ()


class Chart(ChartElement):
    """What the `chart` template tag takes."""

    kind: ClassVar[str]

    def to_json_object(self) -> JsonObject:
        """Return the specification for the browser. Fields that were not passed are omitted, to keep pages small."""
        return {"kind": self.kind, **self.model_dump(mode="json", exclude_unset=True)}


class ScatterChart(Chart):
    """A scatter plot or line chart."""

    kind = "scatter"

    x_label: str
    y_label: str
    series: Sequence[PointSeries]
    show_diagonal: bool = False
    """Draw y = x, on equal axes."""
    show_unit_circle: bool = False
    show_point_labels: bool = False
    x_tick_labels: Sequence[str] | None = None
    """Labels for x = 0, 1, 2 and so on. The y axis then also spans `guide_lines`."""
    guide_lines: Sequence[GuideLine] = ()


class IntervalChart(Chart):
    """Means with horizontal interval bars, one row for each product."""

    kind = "intervals"

    x_label: str
    rows: Sequence[IntervalRow]
    target: float | None = None


class BarChart(Chart):
    """Grouped vertical bars, one group for each of `labels`."""

    kind = "bars"

    x_label: str
    y_label: str
    labels: Sequence[str]
    series: Sequence[ValueSeries]


class RadarChart(Chart):
    """A spider plot whose `axes` share one scale."""

    kind = "radar"

    axes: Sequence[str]
    series: Sequence[ValueSeries]


class HeatmapChart(Chart):
    """A coloured matrix. `values` is indexed by row, then by column."""

    kind = "heatmap"

    columns: Sequence[str]
    rows: Sequence[str]
    values: Sequence[Sequence[float | None]]
    low: float
    """The lower end of the colour scale. Below zero, the scale is diverging."""
    high: float | None = None
    """The upper end of the colour scale. The default is 1."""
