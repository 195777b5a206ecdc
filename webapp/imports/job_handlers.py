"""Handlers of the import and tile jobs."""

import time
from pathlib import Path

from foodqc.errors import FoodQCError
from foodqc.formats.bundle import Bundle, DiskBundle
from foodqc.parallel import map_in_threads
from webapp.core.formatting import format_count
from webapp.imports.job_kinds import IMPORT_FILES
from webapp.imports.planning import plan_import
from webapp.imports.report import ImportReport
from webapp.imports.schemas import ImportParams, ImportResult, TileParams
from webapp.imports.selectors import list_untiled_images, open_upload
from webapp.imports.services.annotations import import_annotations
from webapp.imports.services.images import import_images
from webapp.imports.services.tables import import_table
from webapp.imports.services.tiles import enqueue_missing_tiles, mark_image_tiled
from webapp.jobs.responses import get_follow_url
from webapp.jobs.runner import JobContext
from webapp.jobs.schemas import SummaryResult
from webapp.jobs.selectors import has_queued_job
from webapp.measurements.services.measurements import enqueue_missing_measurements
from webapp.registry.selectors.versions import get_version_by_id
from webapp.registry.services.inference.jobs import enqueue_new_image_predictions
from webapp.studies import renditions
from webapp.studies.services.history import log_change

_MAX_LOGGED_ERRORS = 50
_PREEMPTION_CHECK_INTERVAL_SECONDS = 3


def import_files(context: JobContext, params: ImportParams) -> ImportResult:
    """Import the job's files, and queue tiles, measurements and predictions for their images."""
    report = ImportReport()
    try:
        with _open_bundle(context, params) as bundle:
            image_ids = _import_bundle(context, bundle, params, report)
    finally:
        if report.has_changes:
            log_change(context.study, context.user, "imported", f"Import: {report.summary}")
        # These are unconditional, because a second attempt adds nothing but may still have to queue them.
        enqueue_missing_tiles(context.study, context.user)
        enqueue_missing_measurements(context.study, context.user)
    result = report.to_result(context.study.get_url("images"), image_ids)
    if image_ids:
        _enqueue_predictions(context, params, result)
    for error in report.errors[:_MAX_LOGGED_ERRORS]:
        context.write_log(error)
    return result


def _open_bundle(context: JobContext, params: ImportParams) -> Bundle:
    """Only a command-line job may read local paths."""
    if context.job.foreground:
        return DiskBundle(map(Path, params.paths), base_directory=params.base_directory)
    return open_upload(context.job.upload)


def _import_bundle(context: JobContext, bundle: Bundle, params: ImportParams, report: ImportReport) -> list[int]:
    """Return the sorted ids of the images in `bundle`, including those that the study already had."""
    plan = plan_import(bundle, params)
    report.errors += plan.errors
    report.warnings += plan.warnings
    if not (plan.has_content or plan.errors):
        raise FoodQCError("There are no photos, tables or outlines to import.")
    image_ids_by_file = import_images(context, plan.images, params, report)
    for planned_table in plan.tables:
        import_table(context, planned_table, image_ids_by_file, report)
    if plan.annotations:
        import_annotations(context, plan.annotations, image_ids_by_file, params, report)
    return sorted(set(image_ids_by_file.values()))


def _enqueue_predictions(context: JobContext, params: ImportParams, result: ImportResult) -> None:
    """Queue predictions for the imported images, and link `result` to that job."""
    requested_version = get_version_by_id(context.study, params.version_id)
    job = enqueue_new_image_predictions(
        context.study, context.user, result.image_ids, requested_version, params.is_quick_check
    )
    if job is None:
        return
    result.prediction_job_id = job.pk
    if requested_version:
        result.url = get_follow_url(job)


def generate_tiles(context: JobContext, params: TileParams) -> SummaryResult:
    """Store zoom tiles. If an import is queued, end early and queue another job for the remaining images."""
    images = list(list_untiled_images(context.study, params.after_image_id))
    processed_count = 0
    last_check_time = time.monotonic()
    for image, outcome in map_in_threads(renditions.store_tiles, images):
        context.report_progress(processed_count / len(images), f"Photo {processed_count + 1:,} of {len(images):,}")
        if isinstance(outcome, FoodQCError):
            context.write_log(str(outcome))
        else:
            mark_image_tiled(image)
        processed_count += 1
        if time.monotonic() - last_check_time > _PREEMPTION_CHECK_INTERVAL_SECONDS:
            last_check_time = time.monotonic()
            if has_queued_job(IMPORT_FILES):
                enqueue_missing_tiles(context.study, context.user, after_image_id=image.pk)
                break
    return SummaryResult(summary=f"Prepared {format_count(processed_count, 'photo')}.")
