"""Routes of the Score tab and its API."""

from webapp.scoring.api import RoundViewSet
from webapp.scoring.views import raters, references, rounds
from webapp.studies.routes import build_study_api_routes, study_path

urlpatterns = [
    study_path("rounds/", rounds.manage_rounds, "rounds"),
    study_path("rounds/<int:pk>/", rounds.render_scoring_page, "scorer"),
    study_path("rounds/<int:pk>/close/", rounds.submit_round_closure, "close-round"),
    study_path("rounds/<int:pk>/record/", rounds.download_round_record, "round-record"),
    study_path("rounds/<int:pk>/picture-<int:number>.jpg", rounds.serve_presentation_image, "presentation-image"),
    study_path("references/", references.manage_references, "references"),
    study_path("references/<int:pk>/picture.jpg", references.serve_reference_image, "reference-image"),
    study_path("raters/", raters.render_rater_comparison, "raters"),
    *build_study_api_routes({"rounds": RoundViewSet}),
]
