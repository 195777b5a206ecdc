"""Tables of assessor performance."""

from collections.abc import Iterable, Sequence

from foodqc.sensory.performance import AssessorEvaluation, AssessorSummary, PerformanceIssue, PerformanceStatus
from webapp.core.tables import Cell, Table, TableRow, build_p_value_cell
from webapp.panels.models import Panel
from webapp.panels.selectors.assessors import PanelPerformance

_SUMMARY_COLUMNS = ["Discrimination", "Repeatability (SD)", "Agreement (r)", "Advice"]
_STATUS_NOTES = {
    PerformanceStatus.OK: "",
    PerformanceStatus.CONSTANT: "Gave the same score throughout",
    PerformanceStatus.ZERO_MSE: "Replicates are identical",
    PerformanceStatus.NO_REPLICATES: "No replicates",
    PerformanceStatus.ABSENT: "No scores",
}
_ISSUE_DESCRIPTIONS = {
    PerformanceIssue.CONSTANT_SCORES: "Gives every product the same score",
    PerformanceIssue.POOR_DISCRIMINATION: "Does not discriminate between the products",
    PerformanceIssue.POOR_REPEATABILITY: "Has poor repeatability",
    PerformanceIssue.REVERSED_SCALE: "May be using the scale in reverse",
    PerformanceIssue.POOR_AGREEMENT: "Disagrees with the panel",
}


def _format_advice(summary: AssessorSummary) -> str:
    if not summary.significant_count:
        return "Cannot be evaluated: the panel finds no significant difference between the products."
    sentences = [
        f"{_ISSUE_DESCRIPTIONS[issue]} on {', '.join(attributes)}."
        for issue, attributes in summary.attributes_by_issue.items()
    ]
    return " ".join(sentences) or "No retraining needed."


def _build_summary_cells(summary: AssessorSummary) -> TableRow:
    discrimination = f"{summary.discriminated_count} of {summary.tested_count}" if summary.tested_count else None
    return [discrimination, summary.repeatability_sd, summary.agreement_r, Cell(_format_advice(summary), wrap=True)]


def build_advice_table(panel: Panel, assessor_names: Sequence[str], evaluation: AssessorEvaluation) -> Table:
    """Return one row per assessor, with the attributes on which they need retraining."""
    assessor_ids = dict(panel.assignments.values_list("assessor__name", "assessor"))
    rows: list[TableRow] = [
        [
            Cell(name, panel.study.get_url("assessor", assessor_ids[name])),
            *_build_summary_cells(evaluation.summarize_assessor(index)),
        ]
        for index, name in enumerate(assessor_names)
    ]
    note = (
        f"Evaluated on the {len(evaluation.significant_attribute_indices)} attributes where the products differ "
        "significantly. Repeatability and agreement are medians over those."
    )
    return Table("advice", ["Assessor", *_SUMMARY_COLUMNS], rows, note)


def build_history_table(performances: Iterable[PanelPerformance]) -> Table:
    """Return one row per panel for one assessor."""
    rows: list[TableRow] = []
    for performance in performances:
        panel = performance.panel
        link = Cell(panel.name, panel.study.get_url("panel-assessors", panel.pk))
        rows.append([link, panel.created_at.date(), *_build_summary_cells(performance.summary)])
    return Table("record", ["Panel", "Date", *_SUMMARY_COLUMNS], rows)


def _build_grade_cell(evaluation: AssessorEvaluation, attribute_index: int, assessor_index: int) -> Cell:
    performance = evaluation.performances[attribute_index][assessor_index]
    if not evaluation.results[attribute_index].is_significant or performance.status == PerformanceStatus.ABSENT:
        return Cell(None)
    if evaluation.issues[attribute_index][assessor_index]:
        return Cell("Retrain", badge_colour="red")
    if performance.r_others is not None and performance.r_others < evaluation.thresholds.good_r:
        return Cell("Watch", badge_colour="yellow")
    return Cell("Good", badge_colour="green")


def build_grades_table(assessor_names: Sequence[str], evaluation: AssessorEvaluation) -> Table:
    """Return attributes × assessors, graded Good, Watch or Retrain."""
    rows: list[TableRow] = [
        [result.name, *(_build_grade_cell(evaluation, attribute_index, index) for index in range(len(assessor_names)))]
        for attribute_index, result in enumerate(evaluation.results)
    ]
    return Table("overview", ["Attribute", *assessor_names], rows)


def build_panel_performance_table(evaluation: AssessorEvaluation) -> Table:
    """Return each attribute's product effect, assessor × product interaction and repeatability."""
    rows: list[TableRow] = []
    for result in evaluation.results:
        interaction_cells: TableRow = [None, None, None]
        if interaction := result.interaction:
            interaction_cells = [
                interaction.f_statistic,
                build_p_value_cell(interaction.p_value),
                interaction.ms_error**0.5,
            ]
        rows.append(
            [result.name, result.anova.f_statistic, build_p_value_cell(result.anova.p_value), *interaction_cells]
        )
    columns = ["Attribute", "Product F", "p", "Interaction F", "Interaction p", "Repeatability (SD)"]
    return Table("panel", columns, rows, "The assessor × product interaction measures disagreement between assessors.")


def build_statistics_table(
    name: str, assessor_names: Sequence[str], evaluation: AssessorEvaluation, attribute_indices: Iterable[int]
) -> Table:
    """Return the table `name` with a row for each assessor on each of `attribute_indices`."""
    rows: list[TableRow] = [
        [
            evaluation.results[attribute_index].name,
            assessor_name,
            performance.f_statistic,
            build_p_value_cell(performance.p_value),
            performance.mse,
            performance.r_panel,
            performance.r_others,
            _STATUS_NOTES[performance.status],
        ]
        for attribute_index in attribute_indices
        for assessor_name, performance in zip(assessor_names, evaluation.performances[attribute_index], strict=True)
    ]
    return Table(name, ["Attribute", "Assessor", "F", "p", "MSE", "r with panel", "r with the others", "Note"], rows)
