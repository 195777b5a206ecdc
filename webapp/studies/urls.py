"""Routes of the studies app. The dashboard serves the pages that also show other apps' data."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from webapp.studies.api import records as record_api
from webapp.studies.api.studies import UserStudyViewSet
from webapp.studies.routes import build_study_api_routes, study_path
from webapp.studies.views import history, images, members, studies

router = SimpleRouter(use_regex_path=False)
router.register("api/studies", UserStudyViewSet, basename="api-studies")

urlpatterns = [
    path("new-study/", studies.add_study, name="new-study"),
    path("invitations/<str:secret>/", members.accept_invitation, name="invitation"),
    study_path("settings/", studies.edit_settings, "settings"),
    study_path("members/", members.manage_members, "members"),
    study_path("members/<int:pk>/", members.set_roles, "set-roles"),
    study_path("invitations/<int:pk>/revoke/", members.revoke_invitation, "revoke-invitation"),
    study_path("audit/", history.show_audit_log, "audit"),
    study_path("history/", history.list_changes, "history"),
    study_path("history/<int:pk>/undo/", history.undo_change, "undo"),
    study_path("images/<int:pk>/scale/", images.set_scale, "set-scale"),
    study_path("images/<int:pk>/thumbnail.jpg", images.serve_thumbnail, "thumbnail"),
    study_path("images/<int:pk>/preview.jpg", images.serve_preview, "preview"),
    study_path("images/<int:pk>/tiles/<slug:tile>.jpg", images.serve_tile, "tile"),
    study_path("images/<int:pk>/original", images.download_original, "original"),
    *router.urls,
    *build_study_api_routes(
        {
            "products": record_api.ProductViewSet,
            "samples": record_api.SampleViewSet,
            "images": record_api.ImageViewSet,
            "attributes": record_api.AttributeViewSet,
            "scores": record_api.ScoreViewSet,
            "readings": record_api.ReadingViewSet,
            "changes": record_api.ChangeViewSet,
        }
    ),
]
