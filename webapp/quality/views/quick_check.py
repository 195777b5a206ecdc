"""The pages that take one image and show its estimates and verdicts."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from webapp.accounts.authentication import get_authenticated_user
from webapp.core.forms import validate_form
from webapp.imports.job_kinds import IMPORT_FILES
from webapp.measurements.selectors.measurements import list_image_measurements
from webapp.measurements.selectors.region_statistics import list_image_region_values
from webapp.quality.forms import QuickCheckForm
from webapp.quality.selectors.flags import list_open_flags
from webapp.quality.selectors.limits import evaluate_limits
from webapp.quality.selectors.lots import get_quality_sources
from webapp.quality.selectors.quick_check import can_run_quick_check, get_quick_check_status
from webapp.quality.services.quick_check import start_quick_check
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Image, Study

_MAX_MEASUREMENT_COUNT = 3


@study_view(Permission.EDIT, tab="quality")
def submit_quick_check(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the quick check's form. A POST starts the check and redirects to its result."""
    if request.method != "POST":
        context = {"form": QuickCheckForm(study, initial=request.GET.dict()), "can_check": can_run_quick_check(study)}
        return render(request, "quality/quick_check.html", context)
    cleaned_data = validate_form(QuickCheckForm(study, request.POST, request.FILES))
    job = start_quick_check(
        study,
        get_authenticated_user(request),
        cleaned_data["photo"],
        product_name=str(cleaned_data["product"] or ""),
        sample_name=cleaned_data["sample"],
    )
    return redirect(study.get_url("check-result", job.pk))


def _get_image_context(study: Study, image: Image) -> dict[str, object]:
    sources = get_quality_sources(study)
    estimates = image.estimates.filter(is_current=True).select_related("version__model__attribute")
    results = [result for result in evaluate_limits(study) if result.lot.sample_id == image.sample_id]
    measurements = list_image_measurements(study, image)[:_MAX_MEASUREMENT_COUNT]
    return {
        "image": image,
        "estimates": estimates.order_by("version", "label"),
        "prediction": image.region_predictions.filter(is_current=True).defer("regions").first(),
        "flag": list_open_flags(study).filter(image=image).first(),
        "limit_results": [(sources[result.key], result) for result in results],
        "values": [*list_image_region_values(study, image), *measurements],
    }


@study_view(Permission.EDIT, tab="quality")
def render_quick_check_result(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Show the progress of the quick check that import job `pk` began, and then its result."""
    status = get_quick_check_status(study, get_object_or_404(study.jobs, pk=pk, kind=IMPORT_FILES.name))
    context: dict[str, object] = {"jobs": status.active_jobs, "errors": status.errors}
    if status.image:
        context |= _get_image_context(study, status.image)
    return render(request, "quality/quick_check_result.html", context)
