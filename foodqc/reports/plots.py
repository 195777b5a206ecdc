"""Renders a report's plots as PNG images."""

import io
import warnings
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foodqc.reports.content import IntervalPlot, Plot, TimelinePlot

WIDTH_INCHES = 7
_MAX_HEIGHT_INCHES = 9
_DPI = 170
_MAX_INTERVALS = 40
_BLUE = "#0072b2"
_ORANGE = "#d55e00"
_GREY = "#6b7280"
# `text.parse_math` is off so that a user's name with dollar signs is not parsed as TeX.
_STYLE = {"text.parse_math": False, "font.size": 8, "axes.spines.top": False, "axes.spines.right": False}


class RenderedPlot(NamedTuple):
    png: bytes
    height_inches: float


def _draw_intervals(axes: Axes, plot: IntervalPlot) -> None:
    intervals = plot.intervals[:_MAX_INTERVALS]
    for row, interval in enumerate(intervals):
        sample_rows = [row + 0.22] * len(interval.sample_values)
        axes.plot(interval.sample_values, sample_rows, ".", color=_GREY, alpha=0.5, markersize=4)
        if interval.low is not None:
            axes.plot([interval.low, interval.high], [row, row], "|-", color=_BLUE)
        axes.plot(interval.mean, row, "D", color=_BLUE)
        axes.annotate(interval.note, (interval.mean, row), (0, 5), textcoords="offset points", ha="center")
    axes.set_yticks(range(len(intervals)), [interval.label[:30] for interval in intervals])
    axes.set_ylim(len(intervals) - 0.4, -0.8)


def _draw_timeline(axes: Axes, plot: TimelinePlot) -> None:
    for series in plot.series:
        if series.is_joined:
            axes.plot(series.x_values, series.y_values, "o-", color=_BLUE, markersize=4)
        else:
            axes.plot(series.x_values, series.y_values, "^", color=_ORANGE, markersize=8)
    for line in plot.reference_lines:
        axes.axhline(line.y_value, color=_GREY, linestyle="--", linewidth=0.7)
        axes.text(1.005, line.y_value, line.label, transform=axes.get_yaxis_transform(), va="center", color=_GREY)
    tick_count = len(plot.x_tick_labels)
    tick_indices = range(0, tick_count, tick_count // 6 + 1)
    axes.set_xticks(tick_indices, [plot.x_tick_labels[index] for index in tick_indices])
    axes.set_ylabel(plot.y_label[:50])


def _compute_height_inches(plot: Plot) -> float:
    if isinstance(plot, TimelinePlot):
        return 2.5
    return min(0.7 + 0.3 * min(len(plot.intervals), _MAX_INTERVALS), _MAX_HEIGHT_INCHES)


def render_plot(plot: Plot) -> RenderedPlot:
    """Draw `plot` at a width of `WIDTH_INCHES`."""
    height_inches = _compute_height_inches(plot)
    output = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure((WIDTH_INCHES, height_inches), layout="constrained")
        axes = figure.subplots()
        if isinstance(plot, IntervalPlot):
            _draw_intervals(axes, plot)
        else:
            _draw_timeline(axes, plot)
        axes.set(xlabel=plot.x_label[:100], title=plot.title[:80])
        figure.savefig(output, format="png", dpi=_DPI)
    return RenderedPlot(output.getvalue(), height_inches)
