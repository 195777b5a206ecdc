"""Dividing a prediction job into chunks, which the job itself and any idle worker process."""

import time

from django.db import transaction
from django.db.models import Q

from webapp.jobs.models import Job, JobStatus
from webapp.jobs.runner import JobContext
from webapp.jobs.services import enqueue_job
from webapp.registry.job_kinds import PREDICT_CHUNKS, ChunkResult, PredictChunksParams
from webapp.registry.models import Chunk
from webapp.registry.services.inference.stages import StoredImagePipeline

MIN_CHUNK_SIZE = 4
MAX_CHUNK_SIZE = 32
TARGET_CHUNK_COUNT = 24
POLL_INTERVAL_SECONDS = 0.1


def create_chunks(context: JobContext, image_ids: list[int] | None) -> None:
    """Divide `image_ids`, or all images if it is None, into chunks, unless an earlier attempt of the job has done so."""
    if context.job.chunks.exists():
        return
    if image_ids is None:
        image_ids = list(context.study.images.order_by("pk").values_list("pk", flat=True))
    chunk_size = max(MIN_CHUNK_SIZE, min(MAX_CHUNK_SIZE, len(image_ids) // TARGET_CHUNK_COUNT))
    with transaction.atomic():
        context.confirm_claim()
        Chunk.objects.bulk_create(
            Chunk(job=context.job, image_ids=image_ids[start : start + chunk_size])
            for start in range(0, len(image_ids), chunk_size)
        )


def _is_running(job: Job) -> bool:
    return Job.objects.filter(pk=job.pk, status=JobStatus.RUNNING, cancel_requested=False).exists()


def process_available_chunks(context: JobContext, prediction_job: Job, pipeline: StoredImagePipeline) -> None:
    """Claim and process chunks of `prediction_job` until none is available or that job stops.

    A chunk is available if it is unclaimed or its claimant has stopped. Processing one twice stores nothing twice.
    While unclaimed chunks remain, a `PREDICT_CHUNKS` job is queued for an idle worker.
    """
    chunk_count = prediction_job.chunks.count()
    white_level = context.study.get_white_level()
    unfinished_chunks = prediction_job.chunks.filter(result__isnull=True)
    other_running_jobs = Job.objects.filter(status=JobStatus.RUNNING).exclude(pk=context.job.pk).values("pk")
    is_available = Q(claimed_by_job_id=None) | ~Q(claimed_by_job_id__in=other_running_jobs)
    available_chunks = unfinished_chunks.filter(is_available).order_by("pk")
    while (chunk := available_chunks.first()) and _is_running(prediction_job):
        unchanged_chunk = Chunk.objects.filter(pk=chunk.pk, claimed_by_job_id=chunk.claimed_by_job_id)
        if not unchanged_chunk.update(claimed_by_job_id=context.job.pk):
            continue
        if not prediction_job.foreground and unfinished_chunks.filter(claimed_by_job_id=None).exists():
            params = PredictChunksParams(prediction_job_id=prediction_job.pk)
            enqueue_job(context.study, context.user, PREDICT_CHUNKS, prediction_job.title, params)
        progress = 1 - unfinished_chunks.count() / chunk_count
        run_context = context.create_run_context(white_level=white_level, progress_range=(progress, progress))
        result = pipeline.process_images(chunk.image_ids, run_context)
        unfinished_chunks.filter(pk=chunk.pk).update(result=result.to_json_object())


def process_all_chunks(context: JobContext, pipeline: StoredImagePipeline) -> list[ChunkResult]:
    """Process the chunks of the running prediction job, wait for those that other workers hold, and return all results."""
    job = context.job
    process_available_chunks(context, job, pipeline)
    while job.chunks.filter(result__isnull=True).exists():
        context.report_progress(0.99, "Waiting for the other workers")
        time.sleep(POLL_INTERVAL_SECONDS)
        process_available_chunks(context, job, pipeline)
    chunk_jobs = context.study.jobs.filter(kind=PREDICT_CHUNKS.name, params__batch=job.pk)
    chunk_jobs.exclude(status=JobStatus.RUNNING).delete()
    return [ChunkResult.model_validate(result) for result in job.chunks.values_list("result", flat=True)]
