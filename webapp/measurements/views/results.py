"""The table of one measurement kind's values."""

from django.core.paginator import Paginator
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from webapp.core.responses import build_download_response
from webapp.core.tables import Cell, Table, TableRow
from webapp.jobs.selectors import list_active_jobs
from webapp.measurements.job_kinds import MEASURE
from webapp.measurements.kinds.base import MeasurementKind
from webapp.measurements.models import Measurement
from webapp.measurements.selectors.measurements import list_current_measurements, list_metric_definitions
from webapp.measurements.selectors.navigation import get_navigation_context
from webapp.measurements.selectors.region_statistics import list_region_statistics
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study
from webapp.studies.selectors.records import get_product_and_sample_names

_PAGE_SIZE = 50


@study_view(Permission.VIEW, tab="results")
def render_results(request: HttpRequest, study: Study, kind: MeasurementKind) -> HttpResponseBase:
    """Show or download the current measurements of `kind`.

    Without a query string, a study that does not use `kind` but has region statistics is redirected to those.
    """
    if kind.name not in study.measurement_settings and not request.GET and list_region_statistics(study).exists():
        return redirect(study.get_url("regions"))
    metrics = list_metric_definitions(study, kind)
    metric_names = [metric.name for metric in metrics]
    measurements = list_current_measurements(study, kind).select_related("image__sample__product")
    measurements = measurements.order_by("image__path", "image")
    settings_url = study.get_url(kind.name)

    def build_row(measurement: Measurement) -> TableRow:
        image = measurement.image
        return [
            Cell(image.path, f"{settings_url}?image={image.pk}"),
            *get_product_and_sample_names(image.sample),
            *map(measurement.values.get, metric_names),
            measurement.error,
        ]

    download_columns = ["image", "product", "sample", *metric_names, "problem"]
    download_table = Table(kind.name, download_columns, map(build_row, measurements.iterator(2000)))
    if response := build_download_response(request, download_table):
        return response
    page = Paginator(measurements, _PAGE_SIZE).get_page(request.GET.get("page"))
    columns = ["Image", "Product", "Sample", *(metric.heading for metric in metrics), "Problem"]
    context = {
        "kind": kind,
        "primary_metric_key": kind.get_metric_key(kind.primary_metric),
        "table": Table(kind.name, columns, [build_row(measurement) for measurement in page]),
        "page": page,
        "jobs": list_active_jobs(study, MEASURE),
    }
    return render(request, "measurements/results.html", context | get_navigation_context(study))
