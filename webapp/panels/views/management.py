"""The list of panels, and the pages from which a leader runs one."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from webapp.accounts.authentication import get_authenticated_user
from webapp.core.parsers import parse_id
from webapp.panels.models import Panel
from webapp.panels.selectors.ballots import list_open_assignments
from webapp.panels.selectors.panels import compute_progress
from webapp.panels.services.design import discard_draft
from webapp.panels.services.lifecycle import close_panel, open_next_session, reopen_panel, replace_link
from webapp.panels.test_types.registry import get_test_type
from webapp.panels.views.context import build_panel_context
from webapp.panels.views.design import edit_draft
from webapp.studies.access import Permission, has_permission, study_view
from webapp.studies.models import Study

_LOOPBACK_HOST_PREFIXES = ("127.", "localhost", "[::1]")


@study_view(Permission.VIEW, tab="panels")
def list_panels(request: HttpRequest, study: Study) -> HttpResponse:
    """List the study's panels, and the user's own open ballots."""
    panels = study.panels.annotate(assessor_count=Count("assignments")).order_by("-pk")
    context = {
        "rows": [(panel, get_test_type(panel)) for panel in panels],
        "assignments": list_open_assignments(study, get_authenticated_user(request)),
    }
    return render(request, "panels/list.html", context)


@study_view(Permission.VIEW, tab="panels", write_permission=Permission.PANEL)
def show_panel(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Show a leader the draft or the assessors' progress. Other users, and imported panels, go to the results."""
    panel = get_object_or_404(study.panels, pk=pk)
    if panel.is_imported or not has_permission(study, Permission.PANEL):
        return redirect(study.get_url("panel-results", pk))
    if panel.state == Panel.State.DRAFT:
        return edit_draft(request, panel)
    context = build_panel_context(panel) | {
        "progress": compute_progress(panel),
        "is_loopback_host": request.get_host().startswith(_LOOPBACK_HOST_PREFIXES),
    }
    return render(request, "panels/progress.html", context)


@study_view(Permission.PANEL, post_only=True)
def apply_panel_action(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Apply the submitted `action`, or replace the link of the assignment whose id is in `renew`."""
    panel = get_object_or_404(study.panels, pk=pk)
    user = get_authenticated_user(request)
    match request.POST.get("action"):
        case "close":
            close_panel(panel, user)
            return redirect(study.get_url("panel-results", pk))
        case "reopen":
            reopen_panel(panel, user)
        case "next-session":
            open_next_session(panel, user)
        case "discard" if panel.state == Panel.State.DRAFT:
            discard_draft(panel, user)
            return redirect(study.get_url("panels"))
        case _:
            assignment = panel.assignments.filter(pk=parse_id(request.POST.get("renew"))).first()
            if assignment:
                replace_link(assignment, user)
                messages.success(request, f"{assignment} has a new link, and the old one no longer works.")
    return redirect(panel)
