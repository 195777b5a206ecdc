"""Queueing, cancelling, retrying and recovering jobs."""

import datetime as dt
from functools import partial
from typing import Protocol

from django.conf import settings
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from foodqc.errors import FoodQCError
from foodqc.schema import Schema
from webapp.accounts.models import User
from webapp.jobs import broker
from webapp.jobs.kinds import JobKind
from webapp.jobs.models import MAX_ATTEMPTS, RETRYABLE_STATUSES, Job, JobStatus, LogLine
from webapp.studies.models import Study

_MAX_REPUBLISHED_JOBS = 200


class JobStarter(Protocol):
    """How a service starts its job: `enqueue_job`, or `run_job_synchronously` on the command line."""

    def __call__[P: Schema, R: Schema](
        self, study: Study, user: User | None, kind: JobKind[P, R], title: str, params: P, /
    ) -> Job: ...


def enqueue_job[P: Schema, R: Schema](
    study: Study, user: User | None, kind: JobKind[P, R], title: str, params: P
) -> Job:
    """Create a job and publish it after the commit. If one with equal `params` is already queued, return that."""
    stored_params = params.to_json_object()
    for queued_job in study.jobs.filter(kind=kind.name, status=JobStatus.QUEUED, foreground=False):
        if queued_job.params == stored_params:
            return queued_job
    job = Job.objects.create(study=study, created_by=user, kind=kind.name, title=title, params=stored_params)
    transaction.on_commit(partial(broker.publish_job, job))
    return job


@transaction.atomic
def cancel_job(job: Job, user: User) -> None:
    """Cancel a queued job at once, or request that a running job stop at its next progress report."""
    row = Job.objects.filter(pk=job.pk)
    updated_count = row.filter(status=JobStatus.QUEUED).update(status=JobStatus.CANCELLED, finished_at=timezone.now())
    if not updated_count:
        updated_count = row.filter(status=JobStatus.RUNNING).update(cancel_requested=True)
    if not updated_count:
        raise FoodQCError("This job has already ended.")
    LogLine.objects.create(job=job, text=f"Cancelled by {user}.")
    job.refresh_from_db()


@transaction.atomic
def retry_job(job: Job, user: User) -> None:
    """Queue a failed or cancelled job again, with `MAX_ATTEMPTS` further attempts."""
    row = Job.objects.filter(pk=job.pk, status__in=RETRYABLE_STATUSES, foreground=False)
    if not _requeue_jobs(row, max_attempts=F("attempts") + MAX_ATTEMPTS, cancel_requested=False):
        raise FoodQCError("Only a failed or cancelled job can be retried, and not one from the command line.")
    LogLine.objects.create(job=job, text=f"Retried by {user}.")
    job.refresh_from_db()
    transaction.on_commit(partial(broker.publish_job, job))


def _requeue_jobs(jobs: QuerySet[Job], **changes: object) -> int:
    return jobs.update(
        status=JobStatus.QUEUED, progress=0, message="", error="", sent_at=None, finished_at=None, **changes
    )


def recover_jobs(condition: Q, *, is_planned_stop: bool = False) -> None:
    """Requeue the running jobs that match `condition`, whose workers have stopped, or fail those with no attempts left.

    With `is_planned_stop`, as at shutdown, the interrupted attempt does not count towards the limit.
    """
    running_jobs = Job.objects.filter(condition, status=JobStatus.RUNNING)
    for job in running_jobs:
        row = running_jobs.filter(pk=job.pk, attempts=job.attempts)
        now = timezone.now()
        if job.cancel_requested:
            row.update(status=JobStatus.CANCELLED, finished_at=now)
        elif job.foreground:
            row.update(status=JobStatus.FAILED, finished_at=now, error="The command that ran this job was stopped.")
        elif job.attempts >= job.max_attempts and not is_planned_stop:
            error = f"The worker died {MAX_ATTEMPTS} times on this job. It may be running out of memory."
            row.update(status=JobStatus.FAILED, finished_at=now, error=error)
        elif _requeue_jobs(row, max_attempts=job.max_attempts + int(is_planned_stop)):
            LogLine.objects.create(job=job, text="The worker stopped. The job is back in the queue.")


def requeue_stale_jobs() -> None:
    """Recover jobs whose heartbeat has timed out, and republish queued jobs whose message may have been lost."""
    now = timezone.now()
    heartbeat_timeout = dt.timedelta(seconds=settings.JOB_LOST_AFTER_SECONDS)
    recover_jobs(Q(heartbeat_at__lt=now - heartbeat_timeout))
    needs_publishing = Q(sent_at=None) | Q(sent_at__lt=now - heartbeat_timeout / 3)
    jobs = Job.objects.filter(needs_publishing, status=JobStatus.QUEUED, foreground=False).order_by("pk")
    for job in jobs[:_MAX_REPUBLISHED_JOBS]:
        broker.publish_job(job)
