"""Printable serving sheets, cup labels, paper ballots and ballot links."""

from dataclasses import dataclass

import segno
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from webapp.panels.models import PanelAssignment
from webapp.panels.selectors.servings import list_session_plans
from webapp.panels.views.context import build_panel_context
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study


@dataclass(frozen=True)
class LinkCard:
    """An assessor's absolute ballot URL."""

    assignment: PanelAssignment
    url: str

    @property
    def qr_code_data_uri(self) -> str:
        return segno.make(self.url).svg_data_uri(scale=4)


@study_view(Permission.PANEL, tab="panels")
def show_printout(request: HttpRequest, study: Study, pk: int, sheet: str) -> HttpResponse:
    """Render `panels/print/<sheet>.html`. An imported panel has no codes or links, and so no printouts."""
    panel = get_object_or_404(study.panels, pk=pk, import_digest="")
    context = build_panel_context(panel)
    if sheet == "links":
        assignments = panel.assignments.select_related("assessor")
        context["cards"] = [
            LinkCard(assignment, request.build_absolute_uri(assignment.link)) for assignment in assignments
        ]
    else:
        context["sessions"] = list_session_plans(panel)
        context["descriptors"] = panel.descriptors.all()
    return render(request, f"panels/print/{sheet}.html", context)
