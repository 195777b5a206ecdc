"""Listing and auditing the stored files that the database refers to. All other stored files can be regenerated."""

import hashlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from django.core.files.storage import default_storage

from webapp.imports.models import StagedFile
from webapp.jobs.models import Job, JobStatus
from webapp.jobs.runner import ProgressListener
from webapp.registry.job_kinds import IMPORT_MODEL
from webapp.registry.models import ModelVersion
from webapp.studies.models import Image

_BLOCK_SIZE_BYTES = 1 << 20
_SHA256_HEX_LENGTH = 64


class RequiredFile(NamedTuple):
    """A stored file that a backup must contain."""

    storage_name: str
    sha256: str
    description: str

    def describe_mismatch(self, actual_sha256: str | None) -> str | None:
        """Return an error message unless `actual_sha256` is the expected hash. Pass None for a missing file."""
        if actual_sha256 == self.sha256:
            return None
        return f"{self.storage_name} ({self.description}) {'has been changed' if actual_sha256 else 'is missing'}."


class AuditResult(NamedTuple):
    """The outcome of `audit_stored_files`."""

    file_count: int
    errors: list[str]


def list_required_files() -> list[RequiredFile]:
    """Return each required file once.

    Deleted images are included, because a deletion can be undone and a model's snapshot may refer to them.
    """
    return list({file.storage_name: file for file in _iterate_file_references()}.values())


def _iterate_file_references() -> Iterator[RequiredFile]:
    for job in Job.objects.filter(kind=IMPORT_MODEL.name).exclude(status=JobStatus.DONE).only("params"):
        params = IMPORT_MODEL.parse_params(job)
        sha256 = params.storage_path[-_SHA256_HEX_LENGTH:]
        yield RequiredFile(params.storage_path, sha256, f"the upload {params.path}")
    for staged_file in StagedFile.objects.exclude(upload__job__status=JobStatus.DONE).iterator():
        yield RequiredFile(staged_file.storage_name, staged_file.sha256, f"the upload {staged_file.path}")
    for version in ModelVersion.objects.select_related("model__attribute", "model__study").iterator():
        yield RequiredFile(version.storage_path, version.sha256, f"{version} in {version.model.study}")
    for sha256, path, study_name in (
        Image.with_deleted.order_by().values_list("sha256", "path", "study__name").iterator()
    ):
        yield RequiredFile(Image(sha256=sha256).original_storage_name, sha256, f"{path} in {study_name}")


def iterate_with_progress(files: list[RequiredFile], report_progress: ProgressListener) -> Iterator[RequiredFile]:
    """Yield `files`, reporting progress before each."""
    for index, file in enumerate(files):
        report_progress(index / len(files), f"File {index + 1:,} of {len(files):,}")
        yield file


def compute_sha256(source: IO[bytes], copy_to: IO[bytes] | None = None) -> str:
    """Return the hex digest of `source`, which is read in blocks and optionally copied to `copy_to`."""
    digest = hashlib.sha256()
    while block := source.read(_BLOCK_SIZE_BYTES):
        digest.update(block)
        if copy_to is not None:
            copy_to.write(block)
    return digest.hexdigest()


def audit_stored_files(report_progress: ProgressListener) -> AuditResult:
    """Check every required file against its hash."""
    files = list_required_files()
    errors = []
    for file in iterate_with_progress(files, report_progress):
        try:
            with default_storage.open(file.storage_name) as stream:
                actual_sha256 = compute_sha256(stream)
        except FileNotFoundError:
            actual_sha256 = None
        if error := file.describe_mismatch(actual_sha256):
            errors.append(error)
    return AuditResult(len(files), errors)
