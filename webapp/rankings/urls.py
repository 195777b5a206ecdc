"""Routes of the rankings app."""

from webapp.rankings.api import MetricSourceViewSet, RankingViewSet
from webapp.rankings.views import definitions, editions, single_source
from webapp.studies.routes import build_study_api_routes, study_path

urlpatterns = [
    study_path("rankings/", definitions.list_rankings, "rankings"),
    study_path("rankings/by-one/", single_source.show_source_ranking, "by-one"),
    study_path("rankings/all-measures/", single_source.show_all_measures, "all-measures"),
    study_path("rankings/side-by-side/", editions.compare_rankings, "side-by-side"),
    study_path("rankings/new/", definitions.edit_ranking, "ranking-new"),
    study_path("rankings/<int:pk>/", editions.show_ranking, "ranking"),
    study_path("rankings/<int:pk>/edit/", definitions.edit_ranking, "ranking-edit"),
    study_path("rankings/<int:pk>/source/", editions.show_observations, "ranking-source"),
    study_path("rankings/<int:pk>/products/", editions.compare_products, "ranking-products"),
    *build_study_api_routes({"sources": MetricSourceViewSet, "rankings": RankingViewSet}),
]
