"""The job list, a job's page, and its actions."""

from django.core.paginator import Paginator
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from webapp.accounts.authentication import get_authenticated_user
from webapp.core.responses import redirect_back
from webapp.jobs import downloads, selectors, services
from webapp.jobs.kinds import get_job_kind
from webapp.jobs.models import Job
from webapp.studies.access import Permission, require_permission, study_view
from webapp.studies.models import Study

_PAGE_SIZE = 50


@study_view(Permission.VIEW, tab="jobs")
def list_jobs(request: HttpRequest, study: Study) -> HttpResponse:
    """Show a page of the study's jobs."""
    page = Paginator(selectors.list_jobs(study), _PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "jobs/list.html", {"page": page, "has_active_jobs": any(job.is_active for job in page)})


@study_view(Permission.VIEW, tab="jobs")
def show_job(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Show a job. With `?follow`, a job that finished without errors redirects to its output."""
    job = get_object_or_404(study.jobs, pk=pk)
    result = job.common_result
    if "follow" in request.GET and result.url and not result.errors:
        return redirect(result.url)
    return render(request, "jobs/detail.html", {"job": job, "result": result})


@study_view(Permission.VIEW)
def show_job_progress(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Return the progress bar that pages poll, or make the page reload once the job has ended."""
    job = get_object_or_404(study.jobs, pk=pk)
    if not job.is_active:
        return HttpResponse(headers={"HX-Refresh": "true"})
    return render(request, "jobs/active.html#progress", {"job": job})


def _get_authorized_job(study: Study, job_id: int) -> Job:
    job = get_object_or_404(study.jobs, pk=job_id)
    require_permission(study, get_job_kind(job.kind).permission)
    return job


@study_view(Permission.VIEW, post_only=True)
def cancel_job(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Cancel a job, if the user has its kind's permission."""
    job = _get_authorized_job(study, pk)
    services.cancel_job(job, get_authenticated_user(request))
    return redirect_back(request, job.get_absolute_url())


@study_view(Permission.VIEW, post_only=True)
def retry_job(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Retry a job, if the user has its kind's permission."""
    job = _get_authorized_job(study, pk)
    services.retry_job(job, get_authenticated_user(request))
    return redirect_back(request, job.get_absolute_url())


@study_view(Permission.VIEW)
def download_job_file(request: HttpRequest, study: Study, pk: int) -> FileResponse:
    """Return the file that a job produced."""
    return downloads.serve_download(study, get_authenticated_user(request), pk)
