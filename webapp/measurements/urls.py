"""Routes of the Results tab and its API."""

from django.urls import URLPattern, URLResolver, path

from webapp.measurements.api import RegionStatisticsViewSet, build_measure_file_view, build_measurement_viewset
from webapp.measurements.kinds.base import MeasurementKind, list_kinds
from webapp.measurements.views import evenness, regions, results, settings
from webapp.studies.routes import build_study_api_routes, study_path


def build_kind_routes(kind: MeasurementKind) -> list[URLPattern | URLResolver]:
    """Return the pages and endpoints of `kind`. The default kind's results and API routes do not contain its name."""
    directory = "" if kind.is_default else f"{kind.name}/"
    name_prefix = "" if kind.is_default else f"{kind.name}-"
    return [
        study_path(f"{directory}results/", results.render_results, kind.results_url_name, kind=kind),
        study_path(f"{kind.name}/", settings.edit_kind_settings, kind.name, kind=kind),
        study_path(f"{kind.name}/preview/", settings.render_kind_preview, f"{kind.noun}-preview", kind=kind),
        path(f"api/measure/{directory}", build_measure_file_view(kind).as_view(), name=f"api-{name_prefix}measure"),
        *build_study_api_routes({f"{name_prefix}measurements": build_measurement_viewset(kind)}),
    ]


urlpatterns = [
    *(route for kind in list_kinds() for route in build_kind_routes(kind)),
    study_path("regions/", regions.render_region_statistics, "regions"),
    study_path("evenness/", evenness.render_evenness, "evenness"),
    study_path("tissue/", settings.edit_tissue_settings, "tissue"),
    study_path("tissue/preview/", settings.render_tissue_preview, "tissue-preview"),
    *build_study_api_routes({"tallies": RegionStatisticsViewSet}),
]
