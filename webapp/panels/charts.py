"""Charts of a descriptive panel's results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foodqc.sensory.analysis import AttributeResult, stack_raw_means
from foodqc.sensory.scores import PanelScores
from foodqc.stats.correlation import compute_pearson_r
from foodqc.stats.pca import compute_pca
from webapp.core.charts import (
    ChartPoint,
    GuideLine,
    HeatmapChart,
    IntervalChart,
    IntervalRow,
    PointSeries,
    RadarChart,
    ScatterChart,
    ValueSeries,
)
from webapp.core.tables import to_optional_float


@dataclass
class ProfileCharts:
    """The charts of all attributes together. A chart is None if there are too few products or attributes for it."""

    radar: RadarChart | None = None
    pca_scores: ScatterChart | None = None
    pca_correlations: ScatterChart | None = None
    correlations: HeatmapChart | None = None


def build_component_chart(labels: Sequence[str], coordinates: np.ndarray, explained_pct: np.ndarray) -> ScatterChart:
    """Plot each row of `coordinates` (labels × components) on the first two principal components."""
    points = [
        ChartPoint(x=x, y=y, label=label) for label, (x, y) in zip(labels, coordinates[:, :2].tolist(), strict=True)
    ]
    return ScatterChart(
        x_label=f"Component 1 ({explained_pct[0]:.0f}%)",
        y_label=f"Component 2 ({explained_pct[1]:.0f}%)",
        series=[PointSeries(name="", points=points)],
        show_point_labels=True,
    )


def build_profile_charts(
    scores: PanelScores, results: Sequence[AttributeResult], standardize_pca: bool
) -> ProfileCharts:
    """Chart the unadjusted product means of all attributes."""
    product_names = scores.products.names
    means = stack_raw_means(results)
    charts = ProfileCharts()
    if len(results) > 2:
        series = [
            ValueSeries(name=name, values=list(map(to_optional_float, product_means)))
            for name, product_means in zip(product_names, means, strict=True)
        ]
        charts.radar = RadarChart(axes=scores.attributes, series=series)
    if len(results) > 1 and len(product_names) > 2:
        components = compute_pca(means, standardize_pca)
        zero_lines = {"guide_lines": [GuideLine(x=0), GuideLine(y=0)]}
        scores_chart = build_component_chart(product_names, components.scores, components.explained_pct)
        charts.pca_scores = scores_chart.model_copy(update=zero_lines)
        correlations_chart = build_component_chart(scores.attributes, components.correlations, components.explained_pct)
        charts.pca_correlations = correlations_chart.model_copy(update={**zero_lines, "show_unit_circle": True})
        correlations = [[compute_pearson_r(first, second) for second in means.T] for first in means.T]
        charts.correlations = HeatmapChart(
            columns=scores.attributes, rows=scores.attributes, values=correlations, low=-1
        )
    return charts


def build_attribute_chart(scores: PanelScores, attribute_index: int, result: AttributeResult) -> IntervalChart:
    """Chart each product's mean ± SE on one attribute, with a point for each assessor's mean."""
    rows = []
    for index in result.descending_product_indices:
        mean = float(result.anova.means[index])
        standard_error = result.standard_errors[index]
        assessor_means = zip(scores.assessors.names, scores.cell_means[attribute_index, index].tolist(), strict=True)
        rows.append(
            IntervalRow(
                label=scores.products.names[index],
                mean=mean,
                low=to_optional_float(mean - standard_error),
                high=to_optional_float(mean + standard_error),
                note=result.letters[index],
                points=[ChartPoint(x=value, label=name) for name, value in assessor_means if not math.isnan(value)],
            )
        )
    return IntervalChart(x_label=result.name, rows=rows)
