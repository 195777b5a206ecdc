"""Routes of the panels app."""

from django.urls import path

from webapp.panels.api import PanelViewSet
from webapp.panels.views import assessors, ballot, design, entry, management, printouts, results, sheets
from webapp.studies.routes import build_study_api_routes, study_path

urlpatterns = [
    path("b/<str:secret>/", ballot.show_ballot, name="ballot"),
    path("b/<str:secret>/answer/", ballot.submit_answer, name="ballot-answer"),
    study_path("panels/", management.list_panels, "panels"),
    study_path("panels/new/", design.edit_design, "panel-new"),
    study_path("panels/import/", sheets.upload_sheet, "panel-upload"),
    study_path("panel-sheets/<int:pk>/", sheets.import_sheet, "panel-import"),
    study_path("panels/<int:pk>/", management.show_panel, "panel"),
    study_path("panels/<int:pk>/design/", design.edit_design, "panel-edit"),
    study_path("panels/<int:pk>/act/", management.apply_panel_action, "panel-action"),
    *(
        study_path(f"panels/<int:pk>/{sheet}/", printouts.show_printout, f"panel-{sheet}", sheet=sheet)
        for sheet in ("trays", "labels", "ballots", "links")
    ),
    study_path("panels/<int:pk>/answers/", entry.edit_answers, "panel-grid"),
    study_path("panels/<int:pk>/results/", results.show_results, "panel-results"),
    study_path("panels/<int:pk>/results/<int:descriptor>/", results.show_attribute, "panel-attribute"),
    study_path("panels/<int:pk>/exclusions/", results.update_exclusions, "panel-exclusions"),
    study_path("panels/<int:pk>/assessors/", assessors.show_panel_performance, "panel-assessors"),
    study_path("assessors/<int:pk>/", assessors.show_assessor, "assessor"),
    *build_study_api_routes({"panels": PanelViewSet}),
]
