"""URL patterns under a study, for the `urls.py` of every app."""

from collections.abc import Mapping

from django.urls import URLPattern, URLResolver, path
from rest_framework.routers import SimpleRouter
from rest_framework.viewsets import ViewSetMixin

from webapp.studies.access import View


def study_path(route: str, view: View, name: str, /, **view_kwargs: object) -> URLPattern:
    """Like Django's `path`, for `route` under `/studies/SLUG/`."""
    return path(f"studies/<str:study>/{route}", view, view_kwargs, name=name)


def build_study_api_routes(viewsets: Mapping[str, type[ViewSetMixin]]) -> list[URLPattern | URLResolver]:
    """Route each of `viewsets` at `/api/studies/SLUG/KEY/`, with URL names that begin `api-KEY`."""
    router = SimpleRouter(use_regex_path=False)
    for prefix, viewset in viewsets.items():
        router.register(f"api/studies/<str:study>/{prefix}", viewset, basename=f"api-{prefix}")
    return router.urls
