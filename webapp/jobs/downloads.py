"""Files that a job produces for the user who started it."""

from typing import IO

from django.core.files.storage import default_storage
from django.http import FileResponse, Http404

from webapp.accounts.models import User
from webapp.core.storage import write_file
from webapp.jobs.models import Job, JobStatus
from webapp.jobs.runner import JobContext
from webapp.jobs.schemas import DownloadResult
from webapp.studies.models import Study
from webapp.studies.services.history import log_change

_MAX_DOWNLOADS_PER_KIND = 10


def get_download_storage_name(job: Job) -> str:
    """Return the name in storage of the file that `job` produces."""
    return f"derived/exports/{job.pk}"


def store_download(context: JobContext, filename: str, content: bytes | IO[bytes]) -> DownloadResult:
    """Store `content` as the running job's file. A study retains the files of its last ten jobs of each kind."""
    write_file(get_download_storage_name(context.job), content)
    earlier_jobs = context.study.jobs.filter(kind=context.job.kind, status=JobStatus.DONE).only("pk")
    for expired_job in earlier_jobs[_MAX_DOWNLOADS_PER_KIND - 1 : 2 * _MAX_DOWNLOADS_PER_KIND]:
        default_storage.delete(get_download_storage_name(expired_job))
    return DownloadResult(download=context.study.get_url("download-export", context.job.pk), filename=filename)


def serve_download(study: Study, user: User, job_id: int) -> FileResponse:
    """Return a job's file and log the download. Only its creator gets it, because it reflects their permissions."""
    job = study.jobs.filter(pk=job_id, status=JobStatus.DONE, created_by=user, result__has_key="filename").first()
    if job is None or not default_storage.exists(get_download_storage_name(job)):
        raise Http404("This file belongs to another user, or has expired. Create a new one.")
    filename = job.common_result.filename
    log_change(study, user, "downloaded", f"Downloaded {filename}")
    return FileResponse(default_storage.open(get_download_storage_name(job)), as_attachment=True, filename=filename)
