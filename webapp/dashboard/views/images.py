"""The page of one image."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from webapp.measurements.kinds.base import list_kinds
from webapp.measurements.selectors.measurements import list_image_measurements
from webapp.measurements.selectors.region_statistics import list_image_region_values
from webapp.studies.access import Permission, study_view
from webapp.studies.forms import ScaleForm
from webapp.studies.models import Study
from webapp.studies.renditions import build_viewer_source
from webapp.studies.selectors.history import list_record_changes
from webapp.studies.selectors.records import get_adjacent_images


@study_view(Permission.VIEW, tab="samples")
def show_image(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Show an image with its scale, scores, readings, estimates, measurements and history."""
    image = get_object_or_404(study.images.select_related("sample__product", "created_by"), pk=pk)
    previous_image, next_image = get_adjacent_images(study, image)
    scores = image.scores.select_related("attribute", "rater", "region__label")
    estimates = image.estimates.select_related("version__model__attribute")
    context = {
        "image": image,
        "viewer_source": build_viewer_source(study, image),
        "previous_image": previous_image,
        "next_image": next_image,
        "scores": scores.order_by("attribute", "rater", "round"),
        "readings": image.sample.readings.select_related("attribute").order_by("attribute") if image.sample else [],
        "measurement_kinds": list_kinds(),
        "measurements": list_image_measurements(study, image),
        "estimates": estimates.defer("version__snapshot", "version__provenance").order_by("-version")[:10],
        "region_values": list_image_region_values(study, image),
        "region_prediction": image.region_predictions.filter(is_current=True).defer("regions").first(),
        "is_annotated": image.annotations.filter(revision__gt=0).exists(),
        "scale_form": ScaleForm(initial={"px_per_mm": image.px_per_mm}),
        "changes": list_record_changes(image)[:10],
    }
    return render(request, "dashboard/image.html", context)
