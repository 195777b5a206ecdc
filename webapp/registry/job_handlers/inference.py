"""The handlers of the `PREDICT` and `PREDICT_CHUNKS` jobs."""

from foodqc.learn.contracts import Task
from webapp.core.formatting import format_count
from webapp.jobs.models import JobStatus
from webapp.jobs.runner import JobContext
from webapp.registry.job_kinds import PREDICT, PredictChunksParams, PredictChunksResult, PredictParams, PredictResult
from webapp.registry.services.inference.chunks import create_chunks, process_all_chunks, process_available_chunks
from webapp.registry.services.inference.stages import StoredImagePipeline

MAX_REPORTED_ERRORS = 1000


def predict_images(context: JobContext, params: PredictParams) -> PredictResult:
    """Run the versions on the images, sharing the chunks with idle workers."""
    pipeline = StoredImagePipeline(context.study, params)
    create_chunks(context, params.image_ids)
    chunk_results = process_all_chunks(context, pipeline)

    image_count = format_count(sum(result.processed_count for result in chunk_results), "photo")
    errors = sorted({error for result in chunk_results for error in result.errors})[:MAX_REPORTED_ERRORS]
    last_version = pipeline.versions[-1] if pipeline.versions else None
    if last_version and last_version.model.task == Task.REGRESSION:
        url = context.study.get_url("estimates", last_version.model_id, last_version.number)
        return PredictResult(summary=f"Estimated {image_count}.", url=url, errors=errors)
    url = context.study.get_url("regions")
    return PredictResult(summary=f"Found the regions of {image_count}.", url=url, errors=errors)


def predict_chunks(context: JobContext, params: PredictChunksParams) -> PredictChunksResult:
    """Process available chunks of another worker's prediction job, if that job is still running."""
    prediction_job = context.study.jobs.filter(pk=params.prediction_job_id, status=JobStatus.RUNNING).first()
    if prediction_job:
        pipeline = StoredImagePipeline(context.study, PREDICT.parse_params(prediction_job))
        process_available_chunks(context, prediction_job, pipeline)
    return PredictChunksResult()
