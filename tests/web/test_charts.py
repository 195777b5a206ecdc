"""The JSON that chart specifications give the browser."""

import numpy as np
import pytest
from pydantic import ValidationError

from webapp.core.charts import ChartPoint, GuideLine, IntervalChart, IntervalRow, PointSeries, ScatterChart


def test_scatter_chart_json_omits_defaults():
    point = ChartPoint(x=np.float32(0.5), y=2, url="/image/", is_image=True)
    chart = ScatterChart(
        x_label="True",
        y_label="Estimated",
        series=[PointSeries(name="", points=[point], is_joined=True)],
        show_diagonal=True,
        guide_lines=[GuideLine(y=0)],
    )
    assert chart.to_json_object() == {
        "kind": "scatter",
        "x_label": "True",
        "y_label": "Estimated",
        "series": [{"name": "", "points": [{"x": 0.5, "y": 2, "url": "/image/", "is_image": True}], "is_joined": True}],
        "show_diagonal": True,
        "guide_lines": [{"y": 0}],
    }


def test_interval_chart_json_keeps_missing_bounds_as_null():
    chart = IntervalChart(x_label="Marbling", rows=[IntervalRow(label="A", mean=3, low=None, high=None)])
    assert chart.to_json_object()["rows"] == [{"label": "A", "mean": 3, "low": None, "high": None}]


def test_chart_with_unknown_field_is_rejected():
    with pytest.raises(ValidationError, match="diagonal"):
        ScatterChart(x_label="x", y_label="y", series=[], diagonal=True)
