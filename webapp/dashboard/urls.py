"""Routes of the dashboard app."""

from django.urls import path

from webapp.dashboard.api.reports import ReportViewSet
from webapp.dashboard.views import home, images, overview, records, reports
from webapp.studies.listings import RECORD_LISTINGS
from webapp.studies.routes import build_study_api_routes, study_path

urlpatterns = [
    path("", home.show_home, name="home"),
    study_path("", overview.show_overview, "study"),
    study_path("images/<int:pk>/", images.show_image, "image"),
    study_path("quality/report/", reports.start_report, "report"),
    study_path("quality/glance/", reports.render_study_summary, "study-summary"),
    *build_study_api_routes({"reports": ReportViewSet}),
]
for kind in RECORD_LISTINGS:
    urlpatterns += [
        study_path(f"{kind}/", records.list_records, kind, kind=kind),
        study_path(f"{kind}/bulk/", records.apply_bulk_action, f"{kind}-bulk", kind=kind),
        study_path(f"{kind}/<int:pk>/edit/", records.edit_record, f"{kind}-edit", kind=kind),
    ]
    if kind != "images":
        urlpatterns.append(study_path(f"{kind}/new/", records.edit_record, f"{kind}-new", kind=kind))
    if kind in ("images", "samples"):
        urlpatterns.append(study_path(f"{kind}/lookup/", records.search_records, f"{kind}-lookup", kind=kind))
