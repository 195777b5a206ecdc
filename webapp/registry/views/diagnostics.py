"""Pages that start a diagnostic job and show the result of the latest one."""

import base64
from collections.abc import Callable, Sequence

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from foodqc.imaging.preprocess import shrink_image
from foodqc.imaging.renditions import encode_jpeg
from foodqc.learn.estimators.regression.texture import COLOUR_SPACES, FEATURE_SETS, SAMPLING_AREAS
from foodqc.learn.estimators.tabular import TABULAR_REGRESSOR_NAMES
from foodqc.learn.tasks.regression.probe import PROBE_SHAPE_COUNT, ProbeResult, generate_probe_shape
from webapp.accounts.authentication import get_authenticated_user
from webapp.core import storage
from webapp.core.charts import ChartPoint, PointSeries, ScatterChart
from webapp.core.forms import validate_form
from webapp.core.parsers import parse_id
from webapp.core.responses import build_jpeg_response, render_or_download
from webapp.core.tables import Cell, Table, TableRow
from webapp.jobs.models import Job
from webapp.jobs.responses import redirect_to_job
from webapp.jobs.selectors import list_active_jobs
from webapp.registry.forms import FeatureComparisonForm
from webapp.registry.job_kinds import COMPARE_FEATURES, HEAT_MAP, PROBE
from webapp.registry.selectors.diagnostics import get_feature_comparison_job, get_heat_map_job, get_probe_job
from webapp.registry.selectors.results import list_estimates
from webapp.registry.selectors.targets import get_attribute_by_name
from webapp.registry.services import diagnostics
from webapp.registry.views.common import get_version_or_404
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study

PROBE_COLUMNS = ("shape", "kind", "cells", "coverage_pct", "elongation", "mean", "median", "min", "max", "std")
PROBE_THUMBNAIL_SIZE_PX = 240


@study_view(Permission.VIEW, tab="models", write_permission=Permission.VIEW)
def show_heat_map(request: HttpRequest, study: Study, pk: int, number: int) -> HttpResponse:
    """Show the heat map of the estimate `?estimate=ID`. If none is stored, a POST starts computing it."""
    version = get_version_or_404(study, pk, number)
    estimate = list_estimates(version).filter(pk=parse_id(request.GET.get("estimate"))).first()
    if estimate is None or version.input_names:
        return redirect(version)
    job = get_heat_map_job(study, estimate)
    heat_map_jpeg = storage.read_file(diagnostics.get_heat_map_path(job)) if job else None
    if job is None or heat_map_jpeg is None:
        if request.method == "POST":
            return redirect_to_job(diagnostics.start_heat_map(study, get_authenticated_user(request), estimate))
        return redirect(study.get_url("image", estimate.image_id))
    context = {
        "version": version,
        "estimate": estimate,
        "result": HEAT_MAP.parse_result(job),
        "heat_map_base64": base64.b64encode(heat_map_jpeg).decode(),
    }
    return render(request, "registry/heat_map.html", context)


def _build_probe_chart(
    results: Sequence[ProbeResult], x_label: str, get_x: Callable[[ProbeResult], float]
) -> ScatterChart:
    """Return the mean estimate of each shape against one of its properties, with a series for each kind of shape."""
    series = []
    for kind in sorted({result.kind for result in results}):
        points = [
            ChartPoint(x=get_x(result), y=result.mean, label=f"Shape {result.number + 1}")
            for result in results
            if result.kind == kind
        ]
        series.append(PointSeries(name=kind, points=points))
    return ScatterChart(x_label=x_label, y_label="Mean estimate", series=series)


def _build_probe_row(result: ProbeResult) -> TableRow:
    properties: TableRow = [result.number + 1, result.kind, result.cell_count, result.coverage_pct, result.elongation]
    return [*properties, result.mean, result.median, result.min, result.max, result.std]


def _build_probe_context(job: Job) -> dict[str, object]:
    results = [ProbeResult.model_validate(row) for row in PROBE.parse_result(job).rows]
    results.sort(key=lambda result: -result.mean)
    return {
        "results": results,
        "charts": [
            _build_probe_chart(results, "Air cells", lambda result: result.cell_count),
            _build_probe_chart(results, "Coverage (%)", lambda result: result.coverage_pct),
            _build_probe_chart(results, "Elongation", lambda result: result.elongation),
        ],
        "probe_table": Table("probe", PROBE_COLUMNS, [_build_probe_row(result) for result in results]),
    }


@study_view(Permission.VIEW, tab="models", write_permission=Permission.TRAIN)
def show_probe(request: HttpRequest, study: Study, pk: int, number: int) -> HttpResponseBase:
    """Show a version's estimates of the generated probe shapes. A POST starts the probe."""
    version = get_version_or_404(study, pk, number)
    if not diagnostics.supports_probe(version):
        return redirect(version)
    if request.method == "POST":
        return redirect_to_job(diagnostics.start_probe(study, get_authenticated_user(request), version))
    context: dict[str, object] = {"version": version}
    if job := get_probe_job(study, version):
        context |= _build_probe_context(job)
    return render_or_download(request, "registry/probe.html", context)


@study_view(Permission.VIEW)
def render_probe_shape(request: HttpRequest, study: Study, number: int) -> HttpResponse:
    """Return a JPEG thumbnail of probe shape `number`, which counts from 0."""
    if number >= PROBE_SHAPE_COUNT:
        raise Http404(f"The shape number must be below {PROBE_SHAPE_COUNT}; got {number}.")
    return build_jpeg_response(encode_jpeg(shrink_image(generate_probe_shape(number).rgb, PROBE_THUMBNAIL_SIZE_PX)))


def _build_feature_comparison_context(job: Job) -> dict[str, object]:
    params = COMPARE_FEATURES.parse_params(job)
    result = COMPARE_FEATURES.parse_result(job)
    rows_by_combination = {(row.feature_set, row.regressor): row for row in result.rows}
    mae_rows: list[TableRow] = []
    correlation_rows: list[TableRow] = []
    for feature_set in params.feature_sets:
        name = Cell(feature_set, text=FEATURE_SETS[feature_set])
        rows = [rows_by_combination.get((feature_set, regressor)) for regressor in params.regressors]
        mae_rows.append([name, *(row.mae if row else None for row in rows)])
        correlation_rows.append([name, *(row.r if row else None for row in rows)])
    columns = ["Features", *(TABULAR_REGRESSOR_NAMES[regressor] for regressor in params.regressors)]
    best_row = min(result.rows, key=lambda row: row.mae)
    return {
        "result": result,
        "sampling_area": SAMPLING_AREAS[params.sampling_area],
        "colour_space": COLOUR_SPACES[params.colour_space],
        "best_feature_set": FEATURE_SETS[best_row.feature_set],
        "best_regressor": TABULAR_REGRESSOR_NAMES[best_row.regressor],
        "best_mae": best_row.mae,
        "mae_table": Table("mae", columns, mae_rows),
        "correlation_table": Table("r", columns, correlation_rows),
    }


@study_view(Permission.VIEW, tab="models", write_permission=Permission.TRAIN)
def compare_features(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Show the latest comparison of texture features and regressors. A POST starts one."""
    if request.method == "POST":
        params = validate_form(FeatureComparisonForm(study, request.POST))
        new_job = diagnostics.start_feature_comparison(
            get_attribute_by_name(study, params["target"]),
            get_authenticated_user(request),
            sampling_area=params["area"],
            colour_space=params["space"],
            regressors=params["regressors"],
            feature_sets=params["features"],
        )
        return redirect_to_job(new_job)
    context: dict[str, object] = {
        "form": FeatureComparisonForm(study),
        "jobs": list_active_jobs(study, COMPARE_FEATURES),
    }
    if job := get_feature_comparison_job(study):
        context |= _build_feature_comparison_context(job)
    return render_or_download(request, "registry/feature_comparison.html", context)
