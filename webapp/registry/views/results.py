"""Running models on a study's images, and showing their estimates and predicted regions."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from foodqc.imaging.renditions import encode_jpeg
from foodqc.learn.contracts import Task
from webapp.accounts.authentication import get_authenticated_user
from webapp.annotation.selectors.annotations import list_visible_annotations
from webapp.annotation.selectors.regions import load_regions
from webapp.core.responses import build_download_response, build_jpeg_response
from webapp.core.tables import Table, TableRow
from webapp.jobs.responses import redirect_to_job
from webapp.measurements.selectors.navigation import get_navigation_context
from webapp.registry.models import Estimate, PredictionSource, RegionPrediction
from webapp.registry.selectors.results import list_estimates
from webapp.registry.selectors.versions import list_active_versions
from webapp.registry.services.inference.jobs import start_pipeline, start_prediction
from webapp.registry.views.common import build_version_context, get_version_or_404
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study
from webapp.studies.renditions import render_overlay
from webapp.studies.selectors.records import get_product_and_sample_names

ESTIMATE_COLUMNS = (
    "image",
    "product",
    "sample",
    "region",
    "estimate",
    "low",
    "high",
    "unfamiliar",
    "basis",
    "version",
    "flaw",
)
PAGE_SIZE = 50
GROUND_TRUTH_COLOUR = "#00c2ff"
PREDICTION_COLOUR = "#ffd400"


def _build_estimate_row(estimate: Estimate, version_number: int) -> TableRow:
    return [
        estimate.image.path,
        *get_product_and_sample_names(estimate.image.sample),
        estimate.label,
        estimate.value,
        estimate.low,
        estimate.high,
        estimate.is_out_of_distribution,
        estimate.training_overlap,
        version_number,
        estimate.image_quality_issue,
    ]


@study_view(Permission.VIEW, tab="results", write_permission=Permission.EDIT)
def show_estimates(request: HttpRequest, study: Study, pk: int, number: int) -> HttpResponseBase:
    """Show or download a version's estimates. A POST runs the version on the study's images."""
    version = get_version_or_404(study, pk, number)
    if request.method == "POST":
        user = get_authenticated_user(request)
        return redirect_to_job(start_prediction(version, user, replace="replace" in request.POST))
    if version.model.task != Task.REGRESSION:
        return redirect(study.get_url("regions"))

    estimates = list_estimates(version).select_related("image__sample__product").order_by("-pk")
    rows = (_build_estimate_row(estimate, number) for estimate in estimates.iterator(2000))
    if response := build_download_response(request, Table("estimates", ESTIMATE_COLUMNS, rows)):
        return response
    context = {
        **build_version_context(study, version),
        **get_navigation_context(study),
        "page": Paginator(estimates, PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "registry/estimates.html", context)


@study_view(Permission.EDIT, post_only=True)
def run_active_versions(request: HttpRequest, study: Study) -> HttpResponse:
    """Run the active version of every model on the study's images."""
    user = get_authenticated_user(request)
    return redirect_to_job(start_pipeline(study, user, list_active_versions(study), replace="replace" in request.POST))


@study_view(Permission.VIEW)
def render_prediction_overlay(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Return a JPEG of the predicted regions in their labels' colours.

    An evaluation's prediction is drawn in one colour instead, over the ground truth in another.
    """
    prediction = get_object_or_404(RegionPrediction, pk=pk, image__study=study, image__deletion=None)
    visible_annotations = list_visible_annotations(study, get_authenticated_user(request))
    ground_truth = visible_annotations.filter(image=prediction.image, is_ground_truth=True).first()
    if prediction.source == PredictionSource.EVALUATION:
        true_regions = load_regions(ground_truth) if ground_truth else []
        shapes = [(region.shape, GROUND_TRUTH_COLOUR) for region in true_regions]
        shapes += [(region.geometry, PREDICTION_COLOUR) for region in prediction.parse_regions()]
    elif prediction.is_from_annotation and ground_truth is None:
        shapes = []  # Another person drew these regions, and this user is still blind to them.
    else:
        colours_by_label = dict(study.labels.values_list("pk", "colour"))
        shapes = [(region.geometry, colours_by_label[region.label_id]) for region in prediction.parse_regions()]
    return build_jpeg_response(encode_jpeg(render_overlay(prediction.image, shapes)), "private, no-cache")
