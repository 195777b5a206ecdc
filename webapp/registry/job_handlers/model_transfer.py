"""The handlers of the `EXPORT_ONNX` and `IMPORT_MODEL` jobs."""

from django.core.files.storage import default_storage

from webapp.jobs.downloads import store_download
from webapp.jobs.runner import JobContext
from webapp.registry.job_kinds import ImportModelParams, OnnxExportResult, VersionParams, VersionResult
from webapp.registry.models import ModelVersion
from webapp.registry.services.model_files import load_model
from webapp.registry.services.model_transfer import get_export_filename, import_version


def export_version_as_onnx(context: JobContext, params: VersionParams) -> OnnxExportResult:
    """Convert a version's network to ONNX, and offer it as a download."""
    from foodqc.learn.export.onnx_export import export_onnx  # It imports torch, which an import job may not need.

    version = ModelVersion.objects.get(pk=params.version_id)
    exported = export_onnx(load_model(version).method)
    download = store_download(context, get_export_filename(version, ".onnx"), exported.data)
    return OnnxExportResult(
        summary=f"The ONNX network was run beside the original, and differs by at most {exported.max_difference:.1g}.",
        download=download.download,
        filename=download.filename,
    )


def import_model(context: JobContext, params: ImportModelParams) -> VersionResult:
    """Import a staged package, unless an earlier attempt of this job has done so, and delete the staged file."""
    version = ModelVersion.objects.filter(job=context.job).first() or import_version(context, params)
    default_storage.delete(params.storage_path)
    return VersionResult(
        summary=f"Imported {version}.",
        url=version.get_absolute_url(),
        version_id=version.pk,
        version_number=version.number,
    )
