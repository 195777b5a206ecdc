"""Charts of assessor performance on one attribute."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foodqc.sensory.maps import compute_eggshell, compute_manhattan, compute_tucker1
from foodqc.sensory.performance import AssessorPerformance
from foodqc.sensory.scores import PanelScores
from webapp.core.charts import ChartPoint, HeatmapChart, PointSeries, ScatterChart
from webapp.panels.charts import build_component_chart

_MAX_MANHATTAN_COMPONENTS = 5


@dataclass
class AssessorCharts:
    """A chart is None if there are too few products, assessors or replicates for it."""

    p_mse: ScatterChart | None = None
    tucker1: ScatterChart | None = None
    manhattan: HeatmapChart | None = None
    eggshell: ScatterChart | None = None


def _build_p_mse_chart(names: Sequence[str], performances: Sequence[AssessorPerformance]) -> ScatterChart | None:
    points = [
        ChartPoint(x=performance.mse, y=performance.p_value, label=name)
        for name, performance in zip(names, performances, strict=True)
        if performance.mse is not None and performance.p_value is not None
    ]
    if not points:
        return None
    series = [PointSeries(name="", points=points)]
    return ScatterChart(x_label="MSE between replicates", y_label="p", series=series, show_point_labels=True)


def _build_tucker1_chart(scores: PanelScores, attribute_index: int) -> ScatterChart:
    tucker1 = compute_tucker1(scores)
    chart = build_component_chart(scores.assessors.names, tucker1.correlations[attribute_index], tucker1.explained_pct)
    return chart.model_copy(update={"show_unit_circle": True})


def _build_manhattan_chart(scores: PanelScores, attribute_index: int) -> HeatmapChart:
    max_components = min(_MAX_MANHATTAN_COMPONENTS, len(scores.products.names) - 1)
    fractions = compute_manhattan(scores, attribute_index, max_components).T
    row_labels = [f"{component_count} comp." for component_count in range(1, len(fractions) + 1)]
    return HeatmapChart(columns=scores.assessors.names, rows=row_labels, values=fractions.tolist(), low=0)


def _build_eggshell_chart(scores: PanelScores, attribute_index: int) -> ScatterChart | None:
    eggshell = compute_eggshell(scores.cell_means[attribute_index])
    product_names = [scores.products.names[index] for index in eggshell.consensus_order]
    series = []
    for assessor_name, curve in zip(scores.assessors.names, eggshell.curves.T, strict=True):
        if not np.isnan(curve).any():
            points = [
                ChartPoint(x=index + 1, y=float(curve[index]), label=f"{assessor_name}: {product_name}")
                for index, product_name in enumerate(product_names)
            ]
            series.append(PointSeries(name=assessor_name, points=points, is_joined=True))
    if not series:
        return None
    return ScatterChart(x_label="Products in consensus order", y_label="Cumulative rank (centred)", series=series)


def build_assessor_charts(
    scores: PanelScores, attribute_index: int, performances: Sequence[AssessorPerformance]
) -> AssessorCharts:
    """Build the charts of one attribute. `performances` holds each assessor's statistics on that attribute."""
    charts = AssessorCharts(p_mse=_build_p_mse_chart(scores.assessors.names, performances))
    if len(scores.products.names) > 2 and len(scores.assessors.names) > 1:
        charts.tucker1 = _build_tucker1_chart(scores, attribute_index)
        charts.manhattan = _build_manhattan_chart(scores, attribute_index)
        charts.eggshell = _build_eggshell_chart(scores, attribute_index)
    return charts
