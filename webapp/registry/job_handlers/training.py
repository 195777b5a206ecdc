"""The handler of the `TRAIN` job."""

from webapp.jobs.runner import JobContext
from webapp.registry.job_kinds import TrainParams, TrainResult
from webapp.registry.models import ModelVersion
from webapp.registry.services.inference.jobs import start_prediction
from webapp.registry.services.training.runs import train_version


def train_model(context: JobContext, params: TrainParams) -> TrainResult:
    """Train a version, unless an earlier attempt of this job has already stored it."""
    version = ModelVersion.objects.filter(job=context.job).first() or train_version(context, params)
    if params.predict_after_training:
        start_prediction(version, context.user, replace=True)
    return TrainResult(
        summary=f"Trained {version}.",
        url=version.get_absolute_url(),
        version_id=version.pk,
        version_number=version.number,
        method=version.method,
        **version.evaluation,
    )
