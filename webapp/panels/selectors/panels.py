"""Access to a panel, its history and the progress of its assessors."""

from collections import defaultdict
from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.db.models import Count, QuerySet
from django.shortcuts import get_object_or_404

from webapp.panels.models import Panel, PanelAssignment, Response, Serving
from webapp.studies.access import Permission, has_permission
from webapp.studies.models import Change, Study

PANEL_CHANGE_KIND = "panel"


@dataclass
class SessionProgress:
    """How many of the answers that one session requires an assessor has given."""

    answered_count: int = 0
    total_count: int = 0


@dataclass(frozen=True)
class AssessorProgress:
    """An assessor's progress in each session, in order."""

    assignment: PanelAssignment
    sessions: list[SessionProgress]


def get_readable_panel(study: Study, panel_id: int) -> Panel:
    """Return the panel if the current user may see its results.

    A member may be an assessor of a running panel, so only leaders see results before it is closed.
    """
    panel = get_object_or_404(study.panels, pk=panel_id)
    if panel.state != Panel.State.CLOSED and not has_permission(study, Permission.PANEL):
        raise PermissionDenied("This panel is not finished. Its results appear when the panel leader closes it.")
    return panel


def list_panel_changes(panel: Panel) -> QuerySet[Change]:
    """Return the panel's history, newest first."""
    return Change.objects.filter(kind=PANEL_CHANGE_KIND, record_id=panel.pk).select_related("user")


def compute_progress(panel: Panel) -> list[AssessorProgress]:
    """Count each assessor's answers. A serving needs one per descriptor, or one in a forced-choice test."""
    question_count = panel.descriptors.count() or 1
    responses = Response.objects.filter(descriptor__panel=panel, value__isnull=False)
    response_counts = dict(responses.values_list("serving").annotate(Count("pk")))
    sessions_by_assignment: dict[int, dict[int | None, SessionProgress]] = defaultdict(
        lambda: defaultdict(SessionProgress)
    )
    servings = Serving.objects.filter(assignment__panel=panel).values_list(
        "pk", "assignment", "session", "selected_as_odd"
    )
    for serving_id, assignment_id, session, selected_as_odd in servings:
        progress = sessions_by_assignment[assignment_id][session]
        progress.answered_count += response_counts.get(serving_id, int(selected_as_odd is not None))
        progress.total_count += question_count
    return [
        AssessorProgress(assignment, list(sessions_by_assignment[assignment.pk].values()))
        for assignment in panel.assignments.select_related("assessor")
    ]
