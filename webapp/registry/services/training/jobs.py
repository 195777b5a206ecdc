"""Starting training jobs."""

from collections.abc import Mapping

from pydantic import JsonValue

from foodqc.errors import FoodQCError
from foodqc.formats.cells import make_name_key
from foodqc.learn.contracts import Task
from foodqc.learn.registry import DEFAULT_METHOD, create_method, create_regressor
from webapp.accounts.models import User
from webapp.jobs.models import Job
from webapp.jobs.services import JobStarter, enqueue_job
from webapp.registry.job_kinds import TRAIN, TrainParams
from webapp.registry.models import ModelVersion
from webapp.registry.selectors.regression_dataset import load_regression_dataset
from webapp.registry.selectors.segmentation_dataset import validate_annotated_samples
from webapp.registry.selectors.targets import resolve_target
from webapp.studies.models import Study


def start_training(
    study: Study,
    user: User | None,
    target: str,
    method: str = DEFAULT_METHOD,
    *,
    settings: Mapping[str, JsonValue] | None = None,
    rater: str = "",
    minutes: float | None = None,
    predict_after_training: bool = False,
    start_job: JobStarter = enqueue_job,
) -> Job:
    """Start a job that trains a new version for `target`: an attribute's name, `regions` or `classes`.

    `rater` restricts a regression to one rater's scores, and `minutes` replaces the method's default time budget.
    Invalid settings and insufficient data raise `FoodQCError` here, before the job waits in the queue.
    """
    task, attribute = resolve_target(study, target)
    method_name = create_method(task, method, settings).display_name
    if attribute:
        load_regression_dataset(attribute, create_regressor(method, settings), rater)
    else:
        validate_annotated_samples(study, task)
    params = TrainParams(
        task=task,
        attribute_id=attribute.pk if attribute else None,
        method=method,
        settings=dict(settings or {}),
        rater=rater if attribute else "",
        time_budget_minutes=minutes,
        predict_after_training=predict_after_training,
    )
    return start_job(study, user, TRAIN, f"Train {attribute or make_name_key(target)} with {method_name}", params)


def start_repeat_training(version: ModelVersion, user: User | None, start_job: JobStarter = enqueue_job) -> Job:
    """Start a job that trains a new version from the snapshot of `version`."""
    provenance = version.parsed_provenance
    if version.is_imported or provenance.step_schedules is None:
        raise FoodQCError(f"{version} was imported, or trained by FoodQC 0.1, so its training cannot be repeated here.")
    params = TrainParams(
        task=Task(version.model.task),
        attribute_id=version.model.attribute_id,
        method=version.method,
        settings=version.settings,
        rater=version.rater,
        time_budget_minutes=provenance.time_budget_minutes,
        repeated_version_id=version.pk,
    )
    return start_job(version.model.study, user, TRAIN, f"Repeat the training of {version}", params)
