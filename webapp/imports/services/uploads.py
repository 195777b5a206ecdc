"""Staging uploaded files, starting their import, and deleting them afterwards."""

import datetime as dt
import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.files import File as DjangoFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.formats.annotations.masks import parse_class_names
from foodqc.formats.naming import NamingPattern
from foodqc.io.paths import is_system_file, normalize_path, validate_path_length
from foodqc.parallel import map_in_threads
from webapp.accounts.models import User
from webapp.core import storage
from webapp.core.formatting import format_count
from webapp.imports.job_kinds import IMPORT_FILES
from webapp.imports.models import StagedFile, Upload
from webapp.imports.schemas import ImportOptions, ImportParams
from webapp.jobs.models import ACTIVE_STATUSES, Job, JobStatus
from webapp.jobs.services import enqueue_job
from webapp.studies.models import Study

UPLOAD_RETENTION = dt.timedelta(days=14)
"""How long an upload that was never imported is retained."""
_CLEANUP_SUSPENSION_STORAGE_NAME = "staging/keep"
_MAX_CLEANUP_SUSPENSION_SECONDS = 86400


def create_upload(study: Study, user: User, *, for_panel: bool = False) -> Upload:
    """Create an empty upload. With `for_panel`, it is for a sheet of panel scores and not for an import job."""
    return study.uploads.create(created_by=user, for_panel=for_panel)


def stage_files(upload: Upload, *files: tuple[DjangoFile, str]) -> None:
    """Store `(content, path)` pairs in `upload`. Staging a file again has no effect.

    If some files are rejected, the others are stored before `FoodQCError` is raised.
    """
    outcomes = [outcome for _, outcome in map_in_threads(lambda pair: _store_file(upload, *pair), files)]
    staged_files = [outcome for outcome in outcomes if isinstance(outcome, StagedFile)]
    StagedFile.objects.bulk_create(staged_files, ignore_conflicts=True)
    errors = [str(outcome) for outcome in outcomes if isinstance(outcome, FoodQCError)]
    if errors:
        raise FoodQCError(" ".join(dict.fromkeys(errors)))


def _store_file(upload: Upload, content: DjangoFile, path: str) -> StagedFile | None:
    """Write `content` to storage and return its unsaved row, or None for a system file."""
    path = normalize_path("/" + path)
    max_bytes = limits.ARCHIVE_BYTES if path.lower().endswith(".zip") else limits.FILE_BYTES
    if upload.job_id:
        raise FoodQCError("This upload is already being imported. Start a new one.")
    if content.size > max_bytes:
        raise FoodQCError(f"{path} is larger than the limit of {max_bytes // limits.MB} MB.")
    validate_path_length(path)
    if is_system_file(path):
        return None
    digest = hashlib.sha256()
    for chunk in content.chunks():
        digest.update(chunk)
    staged_file = StagedFile(upload=upload, path=path, sha256=digest.hexdigest(), size_bytes=content.size)
    storage.write_file(staged_file.storage_name, content)
    return staged_file


def validate_import_options(options: ImportOptions) -> None:
    """Raise `FoodQCError` if `options.naming` or `options.labels` cannot be parsed."""
    NamingPattern(options.naming)
    parse_class_names(options.labels)


@transaction.atomic
def start_import(upload: Upload, user: User, options: ImportOptions) -> Job:
    """Queue the import of `upload`. A repeated call returns the same job."""
    upload.study.acquire_lock()
    upload.refresh_from_db(fields=["job"])
    if upload.job is not None:
        return upload.job
    validate_import_options(options)
    file_count = upload.files.count()
    if not file_count:
        raise FoodQCError("No files have been uploaded.")
    subject = upload.files.get().path[-200:] if file_count == 1 else format_count(file_count, "file")
    params = ImportParams(**dict(options), upload_id=upload.pk)
    upload.job = enqueue_job(upload.study, user, IMPORT_FILES, f"Import {subject}", params)
    upload.save()
    return upload.job


def discard_upload(upload: Upload) -> None:
    """Delete `upload` and its stored files."""
    for staged_file in upload.files.all():
        default_storage.delete(staged_file.storage_name)
    default_storage.delete(f"staging/{upload.pk}")
    upload.delete()


def delete_expired_uploads() -> None:
    """Discard the uploads that were imported, and those older than `UPLOAD_RETENTION` with no active job."""
    is_abandoned = Q(created_at__lt=timezone.now() - UPLOAD_RETENTION) & ~Q(job__status__in=ACTIVE_STATUSES)
    expired_uploads = list(Upload.objects.filter(Q(job__status=JobStatus.DONE) | is_abandoned))
    # The suspension is checked after the query, so that no upload that a backup sees as pending is in the list.
    if expired_uploads and not _is_cleanup_suspended():
        for upload in expired_uploads:
            discard_upload(upload)


def _is_cleanup_suspended() -> bool:
    suspended_at = float(storage.read_file(_CLEANUP_SUSPENSION_STORAGE_NAME) or 0)
    return time.time() - suspended_at <= _MAX_CLEANUP_SUSPENSION_SECONDS


@contextmanager
def suspend_upload_cleanup() -> Iterator[None]:
    """Disable `delete_expired_uploads` on every machine until the context exits, for at most one day."""
    storage.write_file(_CLEANUP_SUSPENSION_STORAGE_NAME, str(time.time()).encode())
    try:
        yield
    finally:
        default_storage.delete(_CLEANUP_SUSPENSION_STORAGE_NAME)
