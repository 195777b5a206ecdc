"""The page on which a leader enters paper ballots and corrects answers."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from foodqc.errors import FoodQCError
from webapp.accounts.authentication import get_authenticated_user
from webapp.core.parsers import parse_id
from webapp.panels.forms import read_text_field
from webapp.panels.grids import ScoreGrid, SelectionGrid
from webapp.panels.selectors.panels import list_panel_changes
from webapp.panels.test_types.registry import get_test_type
from webapp.panels.views.context import build_panel_context
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study

_MAX_LISTED_CHANGES = 30


@study_view(Permission.PANEL, tab="panels")
def edit_answers(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Show or save the scores of the assignment in `?assignment=`, or all answers of a forced-choice panel."""
    panel = get_object_or_404(study.panels, pk=pk)
    assignments = panel.assignments.select_related("assessor")
    assignment = assignments.filter(pk=parse_id(request.GET.get("assignment"))).first() or get_object_or_404(
        assignments[:1]
    )
    is_forced_choice = get_test_type(panel).is_forced_choice
    grid = SelectionGrid(panel, request.POST) if is_forced_choice else ScoreGrid(assignment, request.POST)
    error_message = ""
    if request.method == "POST":
        try:
            grid.save(get_authenticated_user(request), read_text_field(request.POST, "reason"))
        except FoodQCError as error:
            error_message = str(error)
        else:
            messages.success(request, grid.success_message)
            if "next" in request.POST:
                assignment = assignments.filter(pk__gt=assignment.pk).first() or assignment
            return redirect(f"{request.path}?assignment={assignment.pk}")
    context = build_panel_context(panel) | {
        "assignments": assignments,
        "assignment": assignment,
        "grid": grid,
        "error_message": error_message,
        "changes": list_panel_changes(panel)[:_MAX_LISTED_CHANGES],
    }
    return render(request, "panels/grid.html", context)
