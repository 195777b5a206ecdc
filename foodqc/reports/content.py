"""The blocks of a report, independent of its file format."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Heading:
    text: str
    is_subheading: bool = False


@dataclass(frozen=True)
class ReportTable:
    columns: list[str]
    values: list[list[object]]
    """The rows as a workbook stores them."""
    texts: list[list[str]]
    """The same rows as a PDF prints them."""
    note: str


@dataclass(frozen=True)
class Interval:
    """One row of an `IntervalPlot`."""

    label: str
    mean: float
    low: float | None
    high: float | None
    note: str
    sample_values: list[float]


@dataclass(frozen=True)
class IntervalPlot:
    x_label: str
    intervals: list[Interval]
    title: str = ""


@dataclass(frozen=True)
class TimelineSeries:
    x_values: list[float]
    y_values: list[float | None]
    is_joined: bool
    """True for a line through the points, False for highlighted markers."""


class ReferenceLine(NamedTuple):
    y_value: float
    label: str


@dataclass(frozen=True)
class TimelinePlot:
    x_label: str
    y_label: str
    series: list[TimelineSeries]
    reference_lines: list[ReferenceLine]
    x_tick_labels: list[str]
    """The labels of x = 0, 1, 2 and so on."""
    title: str = ""


class CaptionedImage(NamedTuple):
    caption: str
    jpeg: bytes


@dataclass(frozen=True)
class Gallery:
    images: list[CaptionedImage]


Plot = IntervalPlot | TimelinePlot
Block = str | Heading | ReportTable | Plot | Gallery
"""A `str` is a paragraph."""
