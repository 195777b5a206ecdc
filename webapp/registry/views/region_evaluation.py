"""The tables and charts on the evaluation pages of segmentation and classification versions."""

from collections.abc import Callable, Mapping, Sequence

from foodqc.learn.evaluation.classification import ClassificationEvaluation, compare_fold_scores
from foodqc.learn.evaluation.segmentation import LabelMetrics, MatchCounts, SegmentationEvaluation
from foodqc.schema import Schema
from webapp.core.charts import ChartPoint, PointSeries, ScatterChart
from webapp.core.tables import Cell, Table, TableRow, build_p_value_cell
from webapp.registry.models import ModelVersion, PredictionSource, RegionPrediction
from webapp.registry.selectors.versions import list_comparable_versions
from webapp.registry.snapshots import AnnotationRow, parse_snapshot
from webapp.registry.views.common import WORST_CASE_COUNT, build_version_cell
from webapp.studies.models import Study

SEGMENTATION_HEADINGS = {
    "iou": "Overlap (IoU)",
    "dice": "Dice",
    "precision": "Object precision",
    "recall": "Object recall",
    "count_mae": "Count error per photo",
    "area_error_pct": "Area error (%)",
    "pixel_accuracy": "Pixel accuracy",
    "rmse": "Pixel RMSE",
}
CLASSIFICATION_HEADINGS = {"precision": "Precision", "recall": "Recall", "f1": "F1"}


def _build_label_table(metrics_by_label: Mapping[str, Schema], headings: Mapping[str, str], note: str = "") -> Table:
    """Return a row for each label. `headings` maps the fields of its metrics to column headings."""
    rows: list[TableRow] = [
        [label, *(getattr(metrics_by_label[label], name) for name in headings)] for label in sorted(metrics_by_label)
    ]
    return Table("labels", ["Label", *headings.values()], rows, note)


def _build_segmentation_leaderboard(version: ModelVersion, baseline: LabelMetrics) -> Table:
    named_metrics: list[tuple[Cell, LabelMetrics]] = [
        (build_version_cell(other, version), SegmentationEvaluation.model_validate(other.evaluation).metrics)
        for other in list_comparable_versions(version)
    ]
    named_metrics.append((Cell("Baseline: the whole photo as one region", badge_colour="secondary"), baseline))
    rows: list[TableRow] = [
        [name, metrics.iou, metrics.dice, metrics.precision, metrics.recall] for name, metrics in named_metrics
    ]
    columns = ["Method", "IoU", "Dice", "Precision", "Recall"]
    return Table("leaderboard", columns, rows, "These were tested on the same photos.")


def _build_agreement_series(
    study: Study,
    labels: Sequence[str],
    rows: Sequence[AnnotationRow],
    get_coordinates: Callable[[MatchCounts], tuple[int, int]],
) -> list[PointSeries]:
    """Return a series for each label, with a point for each evaluated image."""
    series = []
    for label in labels:
        points = []
        for row in rows:
            if row.match_counts:
                x, y = get_coordinates(row.match_counts[label])
                url = study.get_url("image", row.image_id)
                points.append(ChartPoint(x=x, y=y, label=row.path, url=url, is_image=True))
        series.append(PointSeries(name=label, points=points))
    return series


def _list_worst_predictions(
    version: ModelVersion, rows: Sequence[AnnotationRow]
) -> list[tuple[RegionPrediction, AnnotationRow]]:
    rows_by_image = {row.image_id: row for row in rows}
    predictions = version.region_predictions.filter(source=PredictionSource.EVALUATION, image__deletion=None)
    pairs = [(prediction, rows_by_image[prediction.image_id]) for prediction in predictions.defer("regions")]
    return sorted(pairs, key=lambda pair: pair[1].iou or 0)[:WORST_CASE_COUNT]


def build_segmentation_context(study: Study, version: ModelVersion) -> dict[str, object]:
    """Return the evaluation's variables for `registry/segmentation.html`."""
    evaluation = SegmentationEvaluation.model_validate(version.evaluation)
    rows = [row for row in parse_snapshot(version, AnnotationRow) if row.iou is not None]
    context: dict[str, object] = {
        "evaluation": evaluation,
        "label_table": _build_label_table(
            evaluation.metrics.labels,
            SEGMENTATION_HEADINGS,
            "An object counts as detected when a predicted region matches it with an IoU above 0.5.",
        ),
        "leaderboard": _build_segmentation_leaderboard(version, evaluation.baseline),
        "worst_cases": _list_worst_predictions(version, rows),
        "count_chart": ScatterChart(
            x_label="Annotated count",
            y_label="Predicted count",
            show_diagonal=True,
            series=_build_agreement_series(
                study, version.labels, rows, lambda counts: (counts.true_count, counts.predicted_count)
            ),
        ),
        "area_chart": ScatterChart(
            x_label="Annotated area (px)",
            y_label="Predicted area (px)",
            show_diagonal=True,
            series=_build_agreement_series(
                study, version.labels, rows, lambda counts: (counts.true_px, counts.predicted_px)
            ),
        ),
    }
    if evaluation.curve:
        points = [ChartPoint(x=step_count, y=loss) for step_count, loss in evaluation.curve]
        series = PointSeries(name="", is_joined=True, points=points)
        context["loss_chart"] = ScatterChart(x_label="Steps", y_label="Loss", series=[series])
    return context


def _build_classification_leaderboard(version: ModelVersion, evaluation: ClassificationEvaluation) -> Table:
    rows: list[TableRow] = []
    for other in list_comparable_versions(version):
        other_evaluation = ClassificationEvaluation.model_validate(other.evaluation)
        comparison_cells: TableRow = [None] * 5
        if other != version:
            comparison = compare_fold_scores(other_evaluation.fold_f1, evaluation.fold_f1)
            p_value_cell = build_p_value_cell(comparison.p_value)
            comparison_cells = [
                comparison.difference,
                comparison.low,
                comparison.high,
                p_value_cell,
                comparison.sd_ratio,
            ]
        metrics = other_evaluation.metrics
        rows.append([build_version_cell(other, version), metrics.f1, metrics.accuracy, *comparison_cells])
    return Table(
        "leaderboard",
        ["Method", "Macro F1", "Accuracy", f"F1 against v{version.number}", "95% from", "95% to", "p", "Ratio of SDs"],
        rows,
        "Methods with the same folds, by the corrected resampled t-test. The SDs are of F1 over the folds.",
    )


def _build_error_table(study: Study, version: ModelVersion) -> Table:
    """Return the images with misclassified regions, highest error rate first."""
    rows = [row for row in parse_snapshot(version, AnnotationRow) if row.error_count]
    rows.sort(key=lambda row: -(row.error_count or 0) / (row.classified_count or 1))
    table_rows: list[TableRow] = [
        [Cell(row.path, study.get_url("image", row.image_id)), row.error_count, row.classified_count] for row in rows
    ]
    return Table("worst", ["Image", "Misclassified", "Regions"], table_rows)


def build_classification_context(study: Study, version: ModelVersion) -> dict[str, object]:
    """Return the evaluation's variables for `registry/classification.html`."""
    evaluation = ClassificationEvaluation.model_validate(version.evaluation)
    confusion_rows: list[TableRow] = [
        [name, *counts] for name, counts in zip(evaluation.classes, evaluation.confusion, strict=True)
    ]
    return {
        "evaluation": evaluation,
        "label_table": _build_label_table(evaluation.metrics.labels, CLASSIFICATION_HEADINGS),
        "confusion_table": Table(
            "confusion",
            ["True class", *(f"Predicted {name}" for name in evaluation.classes)],
            confusion_rows,
            "From the first repeat of the cross-validation.",
        ),
        "leaderboard": _build_classification_leaderboard(version, evaluation),
        "error_table": _build_error_table(study, version),
    }
