"""Converts the tables and charts of web pages to report blocks."""

from foodqc.reports.content import Interval, IntervalPlot, ReferenceLine, ReportTable, TimelinePlot, TimelineSeries
from webapp.core.charts import IntervalChart, ScatterChart
from webapp.core.formatting import format_value
from webapp.core.tables import Cell, Table


def convert_table(table: Table, columns: slice = slice(None)) -> ReportTable:
    """Return the selected `columns` of `table`, without links and badges."""
    rows = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row][columns] for row in table.rows]
    return ReportTable(
        columns=list(table.columns)[columns],
        values=[[cell.value for cell in row] for row in rows],
        texts=[[format_value(cell.value) if cell.text is None else cell.text for cell in row] for row in rows],
        note=table.note,
    )


def convert_interval_chart(chart: IntervalChart) -> IntervalPlot:
    """Return the printable form of `chart`."""
    intervals = [
        Interval(row.label, row.mean, row.low, row.high, row.note or "", [point.x for point in row.points])
        for row in chart.rows
    ]
    return IntervalPlot(chart.x_label, intervals)


def convert_timeline_chart(chart: ScatterChart, title: str) -> TimelinePlot:
    """Return the printable form of `chart`, which has `x_tick_labels` and only horizontal guide lines."""
    return TimelinePlot(
        x_label=chart.x_label,
        y_label=chart.y_label,
        series=[
            TimelineSeries([point.x for point in series.points], [point.y for point in series.points], series.is_joined)
            for series in chart.series
        ],
        reference_lines=[ReferenceLine(line.y, line.label) for line in chart.guide_lines if line.y is not None],
        x_tick_labels=list(chart.x_tick_labels or ()),
        title=title,
    )
