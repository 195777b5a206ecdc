"""An assessor's performance across panels."""

from dataclasses import dataclass

from foodqc.sensory.performance import AssessorSummary, PerformanceThresholds, evaluate_assessors
from webapp.panels.models import Assessor, Panel
from webapp.panels.selectors.responses import load_panel_data

MAX_HISTORY_PANELS = 20


@dataclass(frozen=True)
class PanelPerformance:
    """An assessor's performance in one panel."""

    panel: Panel
    summary: AssessorSummary


def list_assessor_performances(assessor: Assessor) -> list[PanelPerformance]:
    """Evaluate `assessor` with the default thresholds in their latest closed panels, newest first."""
    panels = assessor.study.panels.filter(assignments__assessor=assessor, state=Panel.State.CLOSED)
    performances = []
    for panel in panels[:MAX_HISTORY_PANELS]:
        data = load_panel_data(panel)
        if data and assessor.name in data.assignment_ids:
            evaluation = evaluate_assessors(data.scores, PerformanceThresholds())
            summary = evaluation.summarize_assessor(data.scores.assessors.names.index(assessor.name))
            performances.append(PanelPerformance(panel, summary))
    return performances
