"""Routes of the Annotate tab and its API."""

from webapp.annotation.api.annotations import AnnotationViewSet
from webapp.annotation.api.exports import ExportViewSet
from webapp.annotation.api.labels import LabelViewSet
from webapp.annotation.views import editor, labels, overview, review
from webapp.studies.routes import build_study_api_routes, study_path

urlpatterns = [
    study_path("annotate/", overview.render_overview, "annotate"),
    study_path("annotate/begin/", editor.open_next_annotation, "begin-outlining"),
    study_path("annotate/assign/", overview.change_assignments, "assign"),
    study_path("annotate/review/", review.open_next_review, "next-review"),
    study_path("annotations/<int:pk>/", editor.render_editor, "editor"),
    study_path("images/<int:pk>/outlines/", review.review_image, "review"),
    study_path("labels/", labels.edit_labels, "labels"),
    study_path("exports/", overview.request_export, "export"),
    study_path("annotate/order/", overview.set_queue_order, "set-order"),
    study_path("annotate/sort/", editor.open_next_classification, "begin-classifying"),
    study_path("annotations/<int:pk>/sort/", editor.render_region_classifier, "region-classifier"),
    *build_study_api_routes({"annotations": AnnotationViewSet, "labels": LabelViewSet, "exports": ExportViewSet}),
]
