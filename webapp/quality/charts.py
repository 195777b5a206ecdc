"""The charts of quality control, for its pages and the report."""

from collections.abc import Mapping, Sequence

from webapp.core.charts import ChartPoint, GuideLine, PointSeries, ScatterChart
from webapp.quality.models import Limit
from webapp.quality.selectors.drift import DriftStatus
from webapp.quality.selectors.lots import Lot, LotSeries
from webapp.studies.models import Study

MAX_POINTS = 500


def _build_points(study: Study, lots: Sequence[Lot], values: Sequence[float]) -> list[ChartPoint]:
    images_url = study.get_url("images")
    return [
        ChartPoint(
            x=index,
            y=value,
            label=f"{lot.name}, {lot.date}",
            url=f"{images_url}{lot.image_id}/" if lot.image_id else None,
            is_image=bool(lot.image_id),
        )
        for index, (lot, value) in enumerate(zip(lots, values, strict=True))
    ]


def _build_timeline(
    y_label: str, lots: Sequence[Lot], series: Sequence[PointSeries], line_values: Mapping[str, float | None]
) -> ScatterChart:
    """Return a chart with `lots` along the x axis. Empty series and lines whose value is None are omitted."""
    return ScatterChart(
        x_label="Lots in order of date",
        y_label=y_label,
        x_tick_labels=[str(lot.date) for lot in lots],
        guide_lines=[GuideLine(y=value, label=label) for label, value in line_values.items() if value is not None],
        series=[point_series for point_series in series if point_series.points],
    )


def build_control_chart(study: Study, y_label: str, series: LotSeries, limit: Limit | None) -> ScatterChart:
    """Return the latest `MAX_POINTS` lots of `series`, with its specification limits, control limits and signals."""
    first_index = max(0, len(series.lots) - MAX_POINTS)
    lots = series.lots[first_index:]
    points = _build_points(study, lots, [lot.value for lot in lots])
    line_values = {"lowest allowed": limit.low, "highest allowed": limit.high} if limit else {}
    signal_points = []
    if chart := series.chart:
        line_values |= {
            "centre": chart.centre,
            "+3σ": chart.centre + 3 * chart.sigma,
            "−3σ": chart.centre - 3 * chart.sigma,
        }
        signal_points = [point for index, point in enumerate(points, start=first_index) if index in chart.signals]
    point_series = [
        PointSeries(name="Lots", points=points, is_joined=True),
        PointSeries(name="Breaks a rule", points=signal_points, is_joined=False),
    ]
    return _build_timeline(y_label, lots, point_series, line_values)


def build_drift_chart(study: Study, status: DriftStatus) -> ScatterChart:
    """Return a version's errors on its latest `MAX_POINTS` new samples, with its prediction interval."""
    recent_errors = status.errors[-MAX_POINTS:]
    lots = [lot_error.lot for lot_error in recent_errors]
    points = _build_points(study, lots, [lot_error.error for lot_error in recent_errors])
    half_width = status.version.interval_half_width
    line_values = {"no error": 0, "90% interval": half_width, "": -half_width}
    series = [PointSeries(name="Error", points=points, is_joined=True)]
    return _build_timeline("Estimate minus true value", lots, series, line_values)
