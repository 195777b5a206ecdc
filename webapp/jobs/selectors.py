"""Queries about jobs."""

import datetime as dt

from django.db.models import QuerySet

from webapp.jobs.kinds import JobKind, list_job_kinds
from webapp.jobs.models import ACTIVE_STATUSES, Job, JobStatus
from webapp.studies.models import Study


def list_jobs(study: Study) -> QuerySet[Job]:
    """Return the jobs for the Jobs page, newest first, with `params` and `result` deferred."""
    unlisted_names = [kind.name for kind in list_job_kinds() if not kind.is_listed]
    return study.jobs.exclude(kind__in=unlisted_names).select_related("created_by").defer("params", "result")


def list_active_jobs(study: Study, *kinds: JobKind) -> QuerySet[Job]:
    """Return the queued and running jobs of `kinds`, oldest first. The default is every kind that is not hidden."""
    jobs = study.jobs.filter(status__in=ACTIVE_STATUSES).defer("params", "result").order_by("pk")
    if kinds:
        return jobs.filter(kind__in=[kind.name for kind in kinds])
    return jobs.exclude(kind__in=[kind.name for kind in list_job_kinds() if kind.is_hidden])


def has_queued_job(kind: JobKind) -> bool:
    """Return whether a job of `kind` is queued in any study."""
    return Job.objects.filter(kind=kind.name, status=JobStatus.QUEUED).exists()


def get_data_version(study: Study) -> list[tuple[dt.datetime | None, dt.datetime | None]]:
    """Return a value that changes while a job writes to `study`: the latest heartbeat and finish times."""
    kind_names = [kind.name for kind in list_job_kinds() if kind.invalidates_cache]
    jobs = study.jobs.filter(kind__in=kind_names, heartbeat_at__isnull=False)
    return list(jobs.order_by("-heartbeat_at").values_list("heartbeat_at", "finished_at")[:5])
