"""The upload page, and the review page that starts an import."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from foodqc import limits
from foodqc.formats.naming import PATTERN_PRESETS
from webapp.accounts.authentication import get_authenticated_user
from webapp.core.parsers import parse_id
from webapp.imports.forms import parse_import_options
from webapp.imports.planning import plan_import
from webapp.imports.previews import build_naming_preview, build_table_preview
from webapp.imports.selectors import list_pending_uploads, open_upload
from webapp.imports.services.uploads import discard_upload, start_import
from webapp.jobs.responses import redirect_to_job
from webapp.registry.models import ModelVersion
from webapp.registry.selectors.versions import get_version_by_id
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study


def _get_requested_version(request: HttpRequest, study: Study) -> ModelVersion | None:
    """Return the version to run on the new images, if the upload began on that version's page."""
    return get_version_by_id(study, parse_id(request.GET.get("estimate_with")))


@study_view(Permission.EDIT, tab="samples")
def show_upload_page(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the drop zone, which sends files through the API, and the uploads that are not imported yet."""
    context = {
        "pending_uploads": list_pending_uploads(study),
        "limits": limits,
        "version": _get_requested_version(request, study),
    }
    return render(request, "imports/upload.html", context)


@study_view(Permission.EDIT, tab="samples")
def review_upload(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Preview an upload with the posted options, or import or discard it as the posted `action` says."""
    upload = get_object_or_404(study.uploads, pk=pk)
    if upload.job:
        return redirect(upload.job)
    action = request.POST.get("action")
    if action == "discard":
        discard_upload(upload)
        return redirect(study.get_url("upload"))
    options = parse_import_options(request.POST)
    version = _get_requested_version(request, study)
    if action == "import":
        options.version_id = version.pk if version else None
        job = start_import(upload, get_authenticated_user(request), options)
        return redirect_to_job(job) if version else redirect(job)
    with open_upload(upload) as bundle:
        plan = plan_import(bundle, options)
    context = {
        "plan": plan,
        "format_counts": sorted(plan.format_counts.items()),
        "unmatched_annotation_count": sum(planned.image_file is None for planned in plan.annotations),
        "options": options,
        "version": version,
        "naming_preview": build_naming_preview(plan.images, options.naming),
        "table_previews": [
            build_table_preview(index, planned_table, options.get_table_options(planned_table.file.path))
            for index, planned_table in enumerate(plan.tables)
        ],
        "pattern_presets": PATTERN_PRESETS,
    }
    return render(request, "imports/review.html", context)
