"""Running a training job: checkpoints, provenance, and storing the new version."""

import hashlib
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata

from django.core.files.storage import default_storage
from django.db import transaction

from foodqc.learn.contracts import Task
from foodqc.learn.export.serialization import serialize_model
from foodqc.learn.provenance import Provenance
from foodqc.schema import JsonObject
from webapp.core import storage
from webapp.jobs.runner import JobContext
from webapp.registry.job_kinds import TrainParams
from webapp.registry.models import ModelVersion
from webapp.registry.selectors.versions import get_version_by_id
from webapp.registry.services.training.regions import ClassificationTrainer, SegmentationTrainer
from webapp.registry.services.training.regression import RegressionTrainer
from webapp.registry.services.training.trainer import Trainer, TrainingResult
from webapp.registry.services.versions import add_version
from webapp.studies.models import Attribute
from webapp.studies.services.history import log_change

RECORDED_LIBRARIES = ("foodqc", "numpy", "scipy", "scikit-learn", "opencv-python-headless", "pyvips", "torch", "timm")
TRAINER_BY_TASK: dict[Task, type[Trainer]] = {
    Task.REGRESSION: RegressionTrainer,
    Task.SEGMENTATION: SegmentationTrainer,
    Task.CLASSIFICATION: ClassificationTrainer,
}


@dataclass
class SharedCheckpointStore:
    """A `CheckpointStore` in shared storage, so that any worker can resume the training."""

    directory: str

    def read(self, key: str) -> bytes | None:
        return storage.read_file(f"{self.directory}/{key}")

    def write(self, key: str, data: bytes) -> None:
        storage.write_file(f"{self.directory}/{key}", data)

    def delete_checkpoints(self, keys: Sequence[str]) -> None:
        for key in keys:
            default_storage.delete(f"{self.directory}/{key}")
        if keys:
            default_storage.delete(self.directory)


def _build_provenance(trainer: Trainer, result: TrainingResult) -> JsonObject:
    label_names = trainer.job_context.study.get_label_names()
    label_ids = {name: label_id for label_id, name in label_names.items() if name in result.labels}
    if trainer.repeated_version:
        label_ids |= trainer.repeated_version.parsed_provenance.label_ids
    provenance = Provenance(
        libraries={"python": platform.python_version()} | {name: metadata.version(name) for name in RECORDED_LIBRARIES},
        pretrained=result.model.method.get_pretrained_hashes(),
        time_budget_minutes=trainer.params.time_budget_minutes,
        white_level=trainer.run_context.white_level,
        step_schedules=trainer.run_context.step_schedules,
        label_ids=label_ids,
    )
    return provenance.to_json_object() | result.task_provenance.to_json_object()


def _train_and_store(trainer: Trainer) -> ModelVersion:
    context = trainer.job_context
    params = trainer.params
    result = trainer.train_model()
    model_file = serialize_model(result.model)
    version = ModelVersion(
        method=result.model.method.name,
        settings=result.model.method.get_settings(),
        rater=params.rater,
        labels=result.labels,
        seed=trainer.run_context.seed,
        sha256=hashlib.sha256(model_file).hexdigest(),
        folds_sha256=hashlib.sha256(result.fold_signature.encode()).hexdigest(),
        snapshot=[row.to_json_object() for row in result.snapshot],
        provenance=_build_provenance(trainer, result),
    )
    storage.write_file(version.storage_path, model_file)
    trainer.run_trial_prediction(version)
    # Predictions made after the evaluation, such as those of the test images, can add notes.
    result.evaluation.notes = list(trainer.run_context.notes)
    version.evaluation = result.evaluation.to_json_object()
    with transaction.atomic():
        # The attribute may have been deleted during the training. Undoing that deletion restores the model too.
        attribute = Attribute.with_deleted.filter(pk=params.attribute_id).first() if params.attribute_id else None
        add_version(context, version, params.task, attribute)
        trainer.store_results(version)
        log_change(context.study, context.user, "trained", f"Trained {version} with {version.method_display_name}")
    return version


def train_version(context: JobContext, params: TrainParams) -> ModelVersion:
    """Train, evaluate and store the version that `params` describes, resuming from this job's checkpoints."""
    repeated_version = get_version_by_id(context.study, params.repeated_version_id)
    if repeated_version:
        provenance = repeated_version.parsed_provenance
    else:
        provenance = Provenance(white_level=context.study.get_white_level())
    checkpoints = SharedCheckpointStore(f"checkpoints/{context.job.pk}")
    run_context = context.create_run_context(
        time_budget_minutes=params.time_budget_minutes,
        white_level=provenance.white_level,
        step_schedules=provenance.step_schedules or {},
        checkpoints=checkpoints,
    )
    try:
        version = _train_and_store(TRAINER_BY_TASK[params.task](context, params, run_context, repeated_version))
    finally:
        # If another worker has taken over the job, it needs the checkpoints.
        if context.holds_claim():
            checkpoints.delete_checkpoints(list(run_context.loss_curves))
    for note in run_context.notes:
        context.write_log(note)
    return version
