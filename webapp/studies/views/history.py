"""A study's change history, undo, and the audit log."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render

from webapp.accounts.authentication import get_authenticated_user
from webapp.core.responses import build_download_response, redirect_back, render_or_download
from webapp.core.tables import Cell, Table, TableRow
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Change, Study
from webapp.studies.selectors.history import list_audited_changes, list_member_events
from webapp.studies.services.records import undo_deletion

PAGE_SIZE = 50
COMMAND_LINE_USER = "command line"


def _build_change_row(change: Change) -> TableRow:
    username = str(change.user or COMMAND_LINE_USER)
    return [change.created_at, username, change.summary, str(change.before or ""), str(change.after or "")]


@study_view(Permission.VIEW, tab="settings")
def list_changes(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Show or download the history. `?deleted` limits it to deletions that can be undone."""
    changes = study.changes.select_related("user")
    if "deleted" in request.GET:
        changes = changes.filter(action="deleted", undone=False)
    table = Table("history", ["When", "Who", "What", "Before", "After"], map(_build_change_row, changes.iterator()))
    if download_response := build_download_response(request, table):
        return download_response
    page = Paginator(changes, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "studies/history.html", {"page": page})


@study_view(Permission.EDIT, post_only=True)
def undo_change(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Restore the records that the change `pk` deleted."""
    undo_deletion(study, get_object_or_404(study.changes, pk=pk), get_authenticated_user(request))
    messages.success(request, "Restored.")
    return redirect_back(request, study.get_url("history"))


@study_view(Permission.MANAGE, tab="settings")
def show_audit_log(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Show the latest audited changes and account events, or download all of either."""
    max_rows = None if "download" in request.GET else PAGE_SIZE
    changes = list_audited_changes(study).values_list("created_at", "user__username", "summary")[:max_rows]
    change_rows = (
        (created_at, username or COMMAND_LINE_USER, Cell(summary, wrap=True))
        for created_at, username, summary in changes
    )
    events = list_member_events(study).values_list("created_at", "user__username", "description", "address")
    note = f"The latest {PAGE_SIZE}. The downloads have all."
    context = {
        "access_table": Table("access", ["When", "Who", "What"], change_rows, note),
        "accounts_table": Table("accounts", ["When", "Who", "What", "From"], events[:max_rows], note),
    }
    return render_or_download(request, "studies/audit.html", context)
