"""A version's evaluation and model card, and the pages for choosing between versions."""

from django.contrib import messages
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render

from foodqc.learn.contracts import Task
from foodqc.learn.export.package import PACKAGE_SUFFIX
from webapp.accounts.authentication import get_authenticated_user
from webapp.accounts.models import User
from webapp.core.charts import ChartPoint, PointSeries, ScatterChart
from webapp.core.forms import validate_form
from webapp.core.parsers import parse_id
from webapp.core.responses import build_attachment_response, render_or_download
from webapp.core.tables import Cell, Table, TableRow
from webapp.jobs.responses import redirect_to_job
from webapp.jobs.selectors import list_active_jobs
from webapp.registry.forms import PromotionForm
from webapp.registry.job_kinds import COMPARE_VERSIONS, PREDICT, TRAIN, VersionComparisonResult
from webapp.registry.model_card import build_card_sections, format_headline
from webapp.registry.models import Alias, Model, ModelVersion
from webapp.registry.selectors.diagnostics import get_version_comparison_job
from webapp.registry.selectors.versions import get_rollback_version
from webapp.registry.services.model_transfer import export_version, get_export_filename, start_onnx_export
from webapp.registry.services.promotions import promote_version, roll_back_production
from webapp.registry.services.training.jobs import start_repeat_training
from webapp.registry.services.version_comparison import start_version_comparison
from webapp.registry.views.common import WORST_CASE_COUNT, build_version_context, get_version_or_404
from webapp.registry.views.region_evaluation import build_classification_context, build_segmentation_context
from webapp.registry.views.regression_evaluation import build_readings_context, build_regression_context
from webapp.studies.access import Permission, require_permission, study_view
from webapp.studies.models import Study

OUTPUT_NAME_BY_TASK = {Task.REGRESSION: "Estimate", Task.SEGMENTATION: "IoU", Task.CLASSIFICATION: "Accuracy"}
MAX_VERSION_NUMBER = 10**9


@study_view(Permission.VIEW, tab="models")
def show_evaluation(request: HttpRequest, study: Study, pk: int, number: int | None = None) -> HttpResponseBase:
    """Show the evaluation of version `number`, or of the active version. An imported version has only a card."""
    version = get_version_or_404(study, pk, number)
    if version.is_imported:
        return redirect(study.get_url("model-card", pk, version.number))
    context = build_version_context(study, version)
    context["headline"] = format_headline(version)
    context["jobs"] = list_active_jobs(study, TRAIN, PREDICT)
    match Task(version.model.task):
        case Task.REGRESSION:
            template_name = "registry/regression.html"
            context |= build_regression_context(study, version)
            context |= build_readings_context(version, request.GET.getlist("reading"))
        case Task.SEGMENTATION:
            template_name = "registry/segmentation.html"
            context |= build_segmentation_context(study, version)
        case Task.CLASSIFICATION:
            template_name = "registry/classification.html"
            context |= build_classification_context(study, version)
    return render_or_download(request, template_name, context)


@study_view(Permission.VIEW, tab="models", write_permission=Permission.TRAIN)
def show_model_card(request: HttpRequest, study: Study, pk: int, number: int) -> HttpResponseBase:
    """Show the card. A POST exports the version, converts it to ONNX or repeats its training."""
    version = get_version_or_404(study, pk, number)
    if request.method == "POST":
        user = get_authenticated_user(request)
        if "export" in request.POST:
            content = export_version(version, user)
            return build_attachment_response(content, get_export_filename(version, PACKAGE_SUFFIX))
        if "onnx" in request.POST:
            return redirect_to_job(start_onnx_export(version, user))
        return redirect_to_job(start_repeat_training(version, user))
    context = build_version_context(study, version) | {"sections": build_card_sections(version)}
    return render(request, "registry/card.html", context)


def _move_alias(request: HttpRequest, study: Study, model: Model) -> None:
    params = validate_form(PromotionForm(request.POST))
    user = get_authenticated_user(request)
    if "rollback" in request.POST:
        alias = Alias.PRODUCTION
        version = roll_back_production(model, user, params["reason"])
    else:
        alias = params["alias"] or Alias.PRODUCTION
        version = get_version_or_404(study, model.pk, params["number"])
        promote_version(version, user, params["reason"], alias)
    messages.success(request, f"{version} is now the {alias} version. Earlier results stay as they are.")


def _format_user(user: User | None) -> str:
    return str(user or "command line")


def _build_version_row(version: ModelVersion) -> TableRow:
    alias_names = ", ".join(alias.name for alias in version.aliases.all())
    return [
        Cell(version.number, version.get_absolute_url(), f"v{version.number}"),
        Cell(alias_names, badge_colour="green" if alias_names else ""),
        version.description,
        Cell(format_headline(version), wrap=True),
        version.parsed_evaluation.sample_count,
        version.created_at,
        _format_user(version.created_by),
    ]


def _build_promotion_table(model: Model) -> Table:
    promotions = model.promotions.select_related("user", "version__model__attribute").defer("version__snapshot")
    rows: list[TableRow] = [
        [promotion.created_at, _format_user(promotion.user), str(promotion), Cell(promotion.reason, wrap=True)]
        for promotion in promotions
    ]
    return Table("promotions", ["Date", "User", "Action", "Reason"], rows)


@study_view(Permission.VIEW, tab="models", write_permission=Permission.TRAIN)
def list_versions(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    """Show a model's versions and promotions. A POST promotes a version or rolls back."""
    active_version = get_version_or_404(study, pk, None)
    model = active_version.model
    if request.method == "POST":
        _move_alias(request, study, model)
        return redirect(request.path)
    versions = list(model.versions.select_related("created_by").prefetch_related("aliases"))
    columns = ["Version", "Alias", "Method", "Performance", "Samples", "Created", "By"]
    context = {
        "version": active_version,
        "versions": versions,
        "rollback_version": get_rollback_version(model),
        "version_table": Table("versions", columns, [_build_version_row(version) for version in versions]),
        "promotion_table": _build_promotion_table(model),
    }
    return render_or_download(request, "registry/versions.html", context)


def _build_comparison_context(
    study: Study, first: ModelVersion, second: ModelVersion, result: VersionComparisonResult
) -> dict[str, object]:
    output_name = OUTPUT_NAME_BY_TASK[Task(first.model.task)]
    first_label = f"{output_name} of v{first.number}"
    second_label = f"{output_name} of v{second.number}"
    points = []
    table_rows: list[TableRow] = []
    for row in result.rows:
        url = study.get_url("image", row.image_id)
        points.append(ChartPoint(x=row.first_output, y=row.second_output, label=row.path, url=url, is_image=True))
        table_rows.append([Cell(row.path, url), row.true_value, row.first_output, row.second_output])

    largest_differences = result.rows[:WORST_CASE_COUNT]
    existing_images = study.images.filter(pk__in=[row.image_id for row in largest_differences])
    existing_image_ids = set(existing_images.values_list("pk", flat=True))
    return {
        "version": first,
        "first_name": f"v{first.number}",
        "second_name": f"v{second.number}",
        "result": result,
        "largest_differences": [row for row in largest_differences if row.image_id in existing_image_ids],
        "output_chart": ScatterChart(
            x_label=first_label, y_label=second_label, show_diagonal=True, series=[PointSeries(name="", points=points)]
        ),
        "output_table": Table("differences", ["Image", "True", first_label, second_label], table_rows),
    }


@study_view(Permission.VIEW, tab="models")
def compare_versions(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    """Show the latest comparison of the versions numbered `first` and `second`. A POST starts one."""
    if request.method != "GET":
        require_permission(study, Permission.TRAIN)
    params = request.POST or request.GET
    first, second = (
        get_version_or_404(study, pk, min(parse_id(params.get(name)), MAX_VERSION_NUMBER) or None)
        for name in ("first", "second")
    )
    if request.method == "POST":
        return redirect_to_job(start_version_comparison(first, second, get_authenticated_user(request)))
    job = get_version_comparison_job(study, first, second)
    if job is None:
        return redirect(study.get_url("versions", pk))
    context = _build_comparison_context(study, first, second, COMPARE_VERSIONS.parse_result(job))
    return render_or_download(request, "registry/version_comparison.html", context)
