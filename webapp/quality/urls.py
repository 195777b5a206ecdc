"""Routes of the Quality tab and its API."""

from webapp.quality.api import FlagViewSet, LimitViewSet, VerdictViewSet
from webapp.quality.views import charts, flags, limits, quick_check
from webapp.studies.routes import build_study_api_routes, study_path

urlpatterns = [
    study_path("quality/", limits.render_verdicts, "quality"),
    study_path("quality/limits/", limits.edit_limits, "limits"),
    study_path("quality/chart/", charts.render_control_chart, "control-chart"),
    study_path("quality/drift/", charts.render_drift, "drift"),
    study_path("quality/flags/", flags.review_flags, "flags"),
    study_path("check/", quick_check.submit_quick_check, "check"),
    study_path("check/<int:pk>/", quick_check.render_quick_check_result, "check-result"),
    *build_study_api_routes({"limits": LimitViewSet, "verdicts": VerdictViewSet, "flags": FlagViewSet}),
]
