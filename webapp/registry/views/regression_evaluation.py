"""The tables and charts on the evaluation page of a regression version."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.formats.cells import parse_number
from foodqc.learn.evaluation.regression import ErrorMetrics, RegressionEvaluation, compute_error_metrics
from webapp.core.charts import BarChart, ChartPoint, GuideLine, PointSeries, ScatterChart, ValueSeries
from webapp.core.formatting import format_percent
from webapp.core.tables import Cell, Table, TableRow
from webapp.registry.models import Estimate, ModelVersion
from webapp.registry.selectors.results import list_estimates
from webapp.registry.selectors.versions import list_comparable_versions
from webapp.registry.services.inference.external_inputs import estimate_readings
from webapp.registry.snapshots import RegressionRow, parse_snapshot
from webapp.registry.views.common import WORST_CASE_COUNT, build_version_cell
from webapp.studies.models import Study

METRIC_HEADINGS = {
    "mae": "MAE",
    "rmse": "RMSE",
    "mse": "MSE",
    "mape": "MAPE (%)",
    "bias": "Bias",
    "r": "r",
    "r2": "R²",
    "slope": "Slope",
    "intercept": "Intercept",
    "slope_through_origin": "Slope through the origin",
    "within_half": "Within ±0.5",
    "within_one": "Within ±1",
}
FRACTION_METRICS = ("within_half", "within_one")
GROUP_METRICS = ("mae", "rmse", "bias", "r", *FRACTION_METRICS)
MIN_USEFUL_ERROR_REDUCTION = 0.04
"""If the last doubling of the training samples cut the error by this fraction, more samples are recommended."""


class LeaderboardEntry(NamedTuple):
    name: Cell
    mae: float
    rmse: float | None = None
    r2: float | None = None


def _build_metric_cells(metrics: ErrorMetrics, names: Sequence[str]) -> list[Cell]:
    values = dict(metrics)
    return [
        Cell(values[name], text=format_percent(values[name]) if name in FRACTION_METRICS else None) for name in names
    ]


def _build_group_table(title: str, rows: Sequence[RegressionRow], get_group: Callable[[RegressionRow], str]) -> Table:
    """Return the error metrics of each group of `rows`, leaving out rows whose group is blank."""
    rows_by_group = defaultdict(list)
    for row in rows:
        if group := get_group(row):
            rows_by_group[group].append(row)
    table_rows: list[TableRow] = []
    for group, group_rows in sorted(rows_by_group.items()):
        metrics = compute_error_metrics(
            np.array([row.true_value for row in group_rows]), np.array([row.estimate for row in group_rows])
        )
        table_rows.append([group, len(group_rows), *_build_metric_cells(metrics, GROUP_METRICS)])
    columns = [title, "Examples", *(METRIC_HEADINGS[name] for name in GROUP_METRICS)]
    return Table(f"by-{title.lower()}", columns, table_rows)


def _build_leaderboard(version: ModelVersion, evaluation: RegressionEvaluation) -> Table:
    named_metrics = [
        (build_version_cell(other, version), RegressionEvaluation.model_validate(other.evaluation).metrics)
        for other in list_comparable_versions(version)
    ]
    for name, metrics in evaluation.component_metrics.items():
        named_metrics.append((Cell(f"Component of {version.method_display_name}: {name}"), metrics))
    named_metrics.append((Cell("Baseline: the training mean", badge_colour="secondary"), evaluation.baseline))
    entries = [LeaderboardEntry(name, metrics.mae, metrics.rmse, metrics.r2) for name, metrics in named_metrics]
    if evaluation.rater_error is not None:
        name_cell = Cell("One rater against the others", badge_colour="secondary")
        entries.append(LeaderboardEntry(name_cell, evaluation.rater_error))
    entries.sort(key=lambda entry: entry.mae)
    note = "Every method here was tested on the same samples and folds."
    return Table("leaderboard", ["Method", "MAE", "RMSE", "R²"], entries, note)


def _build_point_series(
    study: Study, rows: Sequence[RegressionRow], get_coordinates: Callable[[RegressionRow], tuple[float, float]]
) -> list[PointSeries]:
    """Return a point for each row, in one series for the test examples and one for each region label."""
    images_url = study.get_url("images")  # Resolved once, because reversing a URL for each point is slow.
    points_by_series = defaultdict(list)
    for row in rows:
        x, y = get_coordinates(row)
        if row.image_id:
            point = ChartPoint(x=x, y=y, label=row.path, url=f"{images_url}{row.image_id}/", is_image=True)
        else:
            point = ChartPoint(x=x, y=y, label=row.path)
        series_name = "Test photos" if row.is_test else row.label or "Held out in cross-validation"
        points_by_series[series_name].append(point)
    return [PointSeries(name=name, points=points) for name, points in points_by_series.items()]


def _describe_learning_curve(learning_curve: Sequence[tuple[int, float]]) -> str:
    (_, previous_mae), (_, final_mae) = learning_curve[-2:]
    error_reduction = 1 - final_mae / (previous_mae or 1)
    if error_reduction >= MIN_USEFUL_ERROR_REDUCTION:
        return f"More samples would probably help: the last doubling cut the error by {error_reduction:.0%}."
    return (
        "More samples are unlikely to help much: the last doubling hardly changed the error. "
        "Better photos or more consistent scores might."
    )


def _build_charts(
    study: Study, version: ModelVersion, evaluation: RegressionEvaluation, rows: Sequence[RegressionRow]
) -> dict[str, object]:
    unit_suffix = f" ({version.model.unit})" if version.model.unit else ""
    charts: dict[str, object] = {
        "prediction_chart": ScatterChart(
            x_label=f"True {version.model}{unit_suffix}",
            y_label=f"Estimated{unit_suffix}",
            show_diagonal=True,
            series=_build_point_series(study, rows, lambda row: (row.true_value, row.estimate)),
        ),
        "residual_chart": ScatterChart(
            x_label=f"Estimated{unit_suffix}",
            y_label="Estimate minus true value",
            guide_lines=[GuideLine(y=0)],
            series=_build_point_series(study, rows, lambda row: (row.estimate, row.estimate - row.true_value)),
        ),
    }
    if evaluation.learning_curve:
        points = [ChartPoint(x=sample_count, y=mae) for sample_count, mae in evaluation.learning_curve]
        charts["learning_curve_chart"] = ScatterChart(
            x_label="Training samples",
            y_label=f"MAE{unit_suffix}",
            series=[PointSeries(name="", is_joined=True, points=points)],
        )
        charts["learning_curve_advice"] = _describe_learning_curve(evaluation.learning_curve)
    if evaluation.importance:
        charts["importance_chart"] = BarChart(
            x_label="Input",
            y_label=f"Increase in error when permuted{unit_suffix}",
            labels=list(evaluation.importance),
            series=[ValueSeries(name="Increase", values=list(evaluation.importance.values()))],
        )
    return charts


def _list_worst_cases(version: ModelVersion, rows: Sequence[RegressionRow]) -> list[tuple[RegressionRow, Estimate]]:
    """Return the rows with the largest errors, each with its stored estimate. Deleted images are left out."""
    image_rows = [row for row in rows if row.image_id]
    worst_rows = sorted(image_rows, key=lambda row: -abs(row.estimate - row.true_value))[:WORST_CASE_COUNT]
    estimates = list_estimates(version).filter(image__in=[row.image_id for row in worst_rows])
    estimates_by_key: dict[tuple[int | None, int | None], Estimate] = {
        (estimate.image_id, estimate.region_id): estimate for estimate in estimates
    }
    return [
        (row, estimates_by_key[row.image_id, row.region_id])
        for row in worst_rows
        if (row.image_id, row.region_id) in estimates_by_key
    ]


def build_regression_context(study: Study, version: ModelVersion) -> dict[str, object]:
    """Return the evaluation's variables for `registry/regression.html`."""
    evaluation = RegressionEvaluation.model_validate(version.evaluation)
    rows = parse_snapshot(version, RegressionRow)
    held_out_rows = [row for row in rows if not row.is_test]
    return {
        "evaluation": evaluation,
        "unit": version.model.unit,
        "leaderboard": _build_leaderboard(version, evaluation),
        "worst_cases": _list_worst_cases(version, held_out_rows),
        "product_table": _build_group_table("Product", held_out_rows, lambda row: row.product),
        "region_table": _build_group_table("Region", held_out_rows, lambda row: row.label),
        "metric_table": Table(
            "figures",
            list(METRIC_HEADINGS.values()),
            [_build_metric_cells(evaluation.metrics, list(METRIC_HEADINGS))],
            "MAPE is left blank where a true value is zero.",
        ),
        "held_out_table": Table(
            "held-out",
            ["image", "region", "product", "true", "estimate", "fold"],
            ((row.path, row.label, row.product, row.true_value, row.estimate, row.fold) for row in rows),
        ),
        **_build_charts(study, version, evaluation, rows),
    }


def build_readings_context(version: ModelVersion, reading_texts: list[str]) -> dict[str, object]:
    """Return the form for typed readings, with the estimate or the error for `reading_texts` if there are any."""
    input_names = version.input_names
    padded_texts = reading_texts + [""] * len(input_names)
    context: dict[str, object] = {
        "reading_inputs": list(zip(input_names, padded_texts, strict=False)),
        "reading_estimate": None,
        "reading_error": "",
    }
    if not reading_texts or not input_names:
        return context
    try:
        numbers = [parse_number(text.strip().replace(",", ".") or None, ".") for text in reading_texts]
        prediction = estimate_readings(version, [number for number in numbers if number is not None])
    except (ValueError, FoodQCError) as error:
        context["reading_error"] = str(error)
    else:
        # An unsaved row, so that the templates for stored estimates can display it.
        context["reading_estimate"] = Estimate(
            value=prediction.value,
            low=prediction.low,
            high=prediction.high,
            is_out_of_distribution=prediction.unfamiliar,
        )
    return context
