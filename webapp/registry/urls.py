"""The routes of the Models tab and its API."""

from webapp.registry.api.results import EstimateViewSet, RegionPredictionViewSet
from webapp.registry.api.versions import VersionViewSet
from webapp.registry.views import diagnostics, models, results, versions
from webapp.studies.routes import build_study_api_routes, study_path

VERSION_PATH = "models/<int:pk>/v<int:number>/"

urlpatterns = [
    study_path("models/", models.list_models, "models"),
    study_path("models/run/", results.run_active_versions, "run-models"),
    study_path("models/import/", models.import_model, "import-model"),
    study_path("models/compare/", diagnostics.compare_features, "compare-features"),
    study_path("models/shape-<int:number>.jpg", diagnostics.render_probe_shape, "probe-image"),
    study_path("models/<int:pk>/", versions.show_evaluation, "model"),
    study_path("models/<int:pk>/versions/", versions.list_versions, "versions"),
    study_path("models/<int:pk>/duel/", versions.compare_versions, "version-comparison"),
    study_path(VERSION_PATH, versions.show_evaluation, "version"),
    study_path(f"{VERSION_PATH}card/", versions.show_model_card, "model-card"),
    study_path(f"{VERSION_PATH}estimates/", results.show_estimates, "estimates"),
    study_path(f"{VERSION_PATH}heat-map/", diagnostics.show_heat_map, "heat-map"),
    study_path(f"{VERSION_PATH}probe/", diagnostics.show_probe, "probe"),
    study_path("findings/<int:pk>/overlay.jpg", results.render_prediction_overlay, "overlay"),
    *build_study_api_routes(
        {"versions": VersionViewSet, "estimates": EstimateViewSet, "findings": RegionPredictionViewSet}
    ),
]
