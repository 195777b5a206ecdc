"""Routes for imports."""

from webapp.imports import api, views
from webapp.studies.routes import build_study_api_routes, study_path

urlpatterns = [
    study_path("add/", views.show_upload_page, "upload"),
    study_path("add/<int:pk>/", views.review_upload, "review-upload"),
    *build_study_api_routes({"imports": api.ImportViewSet}),
]
