"""The pages of specification limits and of the samples' verdicts."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from webapp.accounts.authentication import get_authenticated_user
from webapp.core.forms import validate_form
from webapp.core.parsers import parse_id
from webapp.core.responses import build_download_response
from webapp.imports.job_kinds import IMPORT_FILES
from webapp.jobs.selectors import list_active_jobs
from webapp.measurements.job_kinds import MEASURE
from webapp.quality.forms import LimitForm
from webapp.quality.selectors.alerts import list_alerts
from webapp.quality.selectors.limits import (
    VERDICT_COLOURS,
    count_samples_by_verdict,
    evaluate_limits,
    get_limits_by_metric,
)
from webapp.quality.selectors.lots import get_quality_sources
from webapp.quality.services.limits import remove_limit, set_limit
from webapp.quality.tables import build_verdict_table
from webapp.registry.job_kinds import PREDICT
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study

_PAGE_SIZE = 50


@study_view(Permission.VIEW, tab="quality")
def render_verdicts(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Show or download the samples' verdicts, optionally only those equal to the `verdict` parameter."""
    results = evaluate_limits(study)
    if selected_verdict := request.GET.get("verdict"):
        results = [result for result in results if result.verdict == selected_verdict]
    if "download" in request.GET:
        response = build_download_response(request, build_verdict_table(study, results))
        if response:
            return response
    page = Paginator(results, _PAGE_SIZE).get_page(request.GET.get("page"))
    counts = count_samples_by_verdict(study)
    context = {
        "page": page,
        "table": build_verdict_table(study, page),
        "verdict_counts": [(verdict, colour, counts[verdict]) for verdict, colour in VERDICT_COLOURS.items()],
        "has_limits": study.limits.exists(),
        "alerts": list_alerts(study),
        "jobs": list_active_jobs(study, IMPORT_FILES, PREDICT, MEASURE),
    }
    return render(request, "quality/verdicts.html", context)


@study_view(Permission.VIEW, tab="quality", write_permission=Permission.RANK)
def edit_limits(request: HttpRequest, study: Study) -> HttpResponse:
    """List the limits. A POST sets one, or removes the one whose id is in `remove`."""
    if request.method != "POST":
        sources = get_quality_sources(study)
        rows = [
            (sources[key], limit) for key, limits in get_limits_by_metric(study).items() for limit in limits.values()
        ]
        context = {"rows": rows, "form": LimitForm(study), "has_sources": bool(sources)}
        return render(request, "quality/limits.html", context)
    user = get_authenticated_user(request)
    if "remove" in request.POST:
        remove_limit(get_object_or_404(study.limits, pk=parse_id(request.POST["remove"])), user)
    else:
        form = LimitForm(study, request.POST)
        validate_form(form)
        set_limit(form.instance, user)
    return redirect(request.path)
