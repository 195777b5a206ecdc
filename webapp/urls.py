"""The root URL configuration."""

from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from webapp.core.views import check_health, handle_server_error

APP_NAMES = [
    "accounts",
    "studies",
    "jobs",
    "imports",
    "measurements",
    "annotation",
    "scoring",
    "panels",
    "registry",
    "rankings",
    "quality",
    "dashboard",
]

handler500 = handle_server_error

urlpatterns = [
    path("healthz", check_health, name="health"),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(template_name="api.html"), name="api-docs"),
    *(path("", include(f"webapp.{app_name}.urls")) for app_name in APP_NAMES),
]
