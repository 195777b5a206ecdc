"""A study's overview page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from webapp.accounts.authentication import get_authenticated_user
from webapp.dashboard.selectors.overview import build_checklist, count_records
from webapp.jobs.selectors import list_active_jobs
from webapp.panels.selectors.ballots import list_open_assignments
from webapp.studies.access import Permission, has_permission, study_view
from webapp.studies.models import Study


@study_view(Permission.MEMBER, tab="overview")
def show_overview(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the study's progress and recent activity. An assessor sees only their own ballots."""
    if not has_permission(study, Permission.VIEW):
        assignments = list_open_assignments(study, get_authenticated_user(request))
        return render(request, "dashboard/assessor.html", {"assignments": assignments})
    record_counts = count_records(study)
    steps = build_checklist(study, record_counts)
    context = {
        "record_counts": record_counts,
        "steps": steps,
        "next_step": next(step for step in steps if not step.is_done),
        "jobs": list_active_jobs(study),
        "images": study.images.order_by("-pk")[:12],
        # Edits of single records are excluded, since one bulk edit logs many.
        "changes": study.changes.exclude(action="changed", record_id__isnull=False).select_related("user")[:6],
    }
    return render(request, "dashboard/overview.html", context)
