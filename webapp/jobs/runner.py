"""Running a job: claiming its row, sending heartbeats and storing the outcome."""

import logging
import math
import os
import socket
import threading
from collections.abc import Callable
from itertools import accumulate, batched
from statistics import fmean

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from foodqc.errors import FoodQCError
from foodqc.learn.data import CheckpointStore, RunContext, StepSchedule
from foodqc.schema import JsonObject, Schema
from webapp.accounts.models import User
from webapp.core.storage import STORAGE_FULL_MESSAGE, is_storage_full
from webapp.jobs.kinds import JobKind, get_job_kind
from webapp.jobs.models import Job, JobStatus, LogLine
from webapp.studies.models import Study

HEARTBEAT_INTERVAL_SECONDS = 0.7
_MAX_LOSS_CURVE_POINTS = 100
logger = logging.getLogger(__name__)

type ProgressListener = Callable[[float, str], None]
"""Receives the completed fraction, from 0 to 1, and a description of the current step."""


class JobInterrupted(BaseException):
    """The job was cancelled or claimed by another worker. Handlers must not catch this."""


class JobCancelledError(FoodQCError):
    """A job that ran synchronously was cancelled."""


def format_worker_name(pid: int) -> str:
    """Return the value of `Job.worker` for process `pid` on this host."""
    return f"{socket.gethostname()}:{pid}"


class JobContext:
    """One attempt at a claimed job, and the interface through which its handler reports."""

    def __init__(self, job: Job, listener: ProgressListener | None = None) -> None:
        self.job = job
        self.study = job.study
        self.user = job.created_by
        self._listener = listener
        self._progress = (0.0, "Starting")
        self._loss_curves: dict[str, list[tuple[int, float]]] = {}
        self._stop_requested = threading.Event()
        self._handler_finished = threading.Event()

    def report_progress(self, fraction: float, message: str) -> None:
        """Record progress for the next heartbeat. Raise `JobInterrupted` if the job must stop.

        This makes no query, so it can be called for every item.
        """
        if self._stop_requested.is_set():
            raise JobInterrupted
        self._progress = (fraction, message)
        if self._listener:
            self._listener(fraction, message)

    def write_log(self, text: str) -> None:
        """Append `text` to the job's log."""
        LogLine.objects.create(job=self.job, text=text)

    def create_run_context(
        self,
        *,
        white_level: int = 0,
        progress_range: tuple[float, float] = (0.0, 1.0),
        time_budget_minutes: float | None = None,
        step_schedules: dict[str, StepSchedule] | None = None,
        checkpoints: CheckpointStore | None = None,
    ) -> RunContext:
        """Return a `RunContext` with these fields that reports its progress and losses to this job."""
        return RunContext(
            cache_directory=settings.CACHE_DIR,
            on_progress=self.report_progress,
            loss_curves=self._loss_curves,
            white_level=white_level,
            progress_range=progress_range,
            time_budget_minutes=time_budget_minutes,
            step_schedules={} if step_schedules is None else step_schedules,
            checkpoints=checkpoints,
        )

    def holds_claim(self) -> bool:
        """Return whether this attempt still owns the job."""
        return self._get_claimed_row().exists()

    def confirm_claim(self) -> None:
        """Lock the job's row, or raise `JobInterrupted` if the claim has expired or cancellation was requested.

        Call this inside the transaction that stores a result which must not be stored twice.
        """
        if not self._get_claimed_row().filter(cancel_requested=False).update(heartbeat_at=timezone.now()):
            raise JobInterrupted

    def run_handler(self) -> None:
        """Run the job's handler with a heartbeat thread, and store the outcome if the claim is still held."""
        heartbeat_thread = threading.Thread(target=self._run_heartbeat_loop, daemon=True)
        heartbeat_thread.start()
        status = JobStatus.FAILED
        error_message = ""
        success_values: JsonObject = {}
        try:
            kind = get_job_kind(self.job.kind)
            result: Schema = import_string(kind.handler)(self, kind.parse_params(self.job))
            success_values = {"progress": 1, "result": result.to_json_object()}
            status = JobStatus.DONE
        except JobInterrupted, KeyboardInterrupt:
            status = JobStatus.CANCELLED
        except FoodQCError as error:
            error_message = str(error)
        except OperationalError, InterfaceError:
            raise  # The database is unavailable. The heartbeat times out, so the job is recovered later.
        except Exception as error:
            logger.exception("Job %s crashed", self.job.pk)
            error_message = _describe_unexpected_error(error)
        finally:
            self._handler_finished.set()
            heartbeat_thread.join()
        updated_count = self._get_claimed_row().update(
            status=status, error=error_message, message="", finished_at=timezone.now(), **success_values
        )
        if updated_count:
            self.write_log(error_message or f"{status.label}.")

    def _get_claimed_row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, status=JobStatus.RUNNING, attempts=self.job.attempts)

    def compute_loss_curve(self) -> list[list[float]]:
        """Return `[cumulative steps, mean loss]` points over the networks trained so far."""
        blocks = [
            (step_count, loss)
            for curve in list(self._loss_curves.values())  # A copy, because the handler's thread adds curves.
            for step_count, loss in curve
            if math.isfinite(loss)
        ]
        groups = list(batched(blocks, len(blocks) // _MAX_LOSS_CURVE_POINTS + 1, strict=False))
        end_steps = accumulate(sum(step_count for step_count, _ in group) for group in groups)
        mean_losses = (fmean(loss for _, loss in group) for group in groups)
        return [[step, round(loss, 4)] for step, loss in zip(end_steps, mean_losses, strict=True)]

    def _run_heartbeat_loop(self) -> None:
        while not self._handler_finished.wait(HEARTBEAT_INTERVAL_SECONDS):
            fraction, message = self._progress
            try:
                is_claimed = self._get_claimed_row().update(
                    heartbeat_at=timezone.now(),
                    progress=fraction,
                    message=message,
                    loss_curve=self.compute_loss_curve(),
                )
                if not is_claimed or self._get_claimed_row().filter(cancel_requested=True).exists():
                    self._stop_requested.set()
            except DatabaseError, InterfaceError:
                connection.close()  # The next heartbeat reconnects.
        connection.close()


def _describe_unexpected_error(error: Exception) -> str:
    """Return a message for users. The exception's text is omitted, because it may contain server paths."""
    if is_storage_full(error):
        return STORAGE_FULL_MESSAGE
    return f"An unexpected error occurred ({type(error).__name__}). The server's log has details."


def _get_claim_values() -> dict[str, object]:
    now = timezone.now()
    worker_name = format_worker_name(os.getpid())
    return {"status": JobStatus.RUNNING, "worker": worker_name, "started_at": now, "heartbeat_at": now}


def run_job(job_id: int) -> None:
    """Claim and run the job if it is still queued. Of concurrent calls, only one succeeds in claiming it."""
    queued_row = Job.objects.filter(pk=job_id, status=JobStatus.QUEUED)
    if not queued_row.update(attempts=F("attempts") + 1, **_get_claim_values()):
        return
    job = Job.objects.select_related("study", "created_by").get(pk=job_id)
    context = JobContext(job)
    context.write_log("Started." if job.attempts == 1 else f"Started again (attempt {job.attempts}).")
    context.run_handler()


def run_job_synchronously[P: Schema, R: Schema](
    study: Study,
    user: User | None,
    kind: JobKind[P, R],
    title: str,
    params: P,
    listener: ProgressListener | None = None,
) -> Job:
    """Create a job, run it in this process and return it. Raise `FoodQCError` if it fails or is cancelled."""
    job = Job.objects.create(
        study=study,
        created_by=user,
        kind=kind.name,
        title=title,
        params=params.to_json_object(),
        foreground=True,
        attempts=1,
        **_get_claim_values(),
    )
    JobContext(job, listener).run_handler()
    job.refresh_from_db()
    if job.status == JobStatus.DONE:
        return job
    if job.error:
        raise FoodQCError(job.error)
    raise JobCancelledError("The job was cancelled.")
