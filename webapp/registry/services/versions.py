"""Adding a version to its model, and matching its labels with the study's."""

from django.db import transaction

from foodqc.learn.contracts import Task
from webapp.annotation.models import Label
from webapp.annotation.services.labels import LabelResolver
from webapp.jobs.runner import JobContext
from webapp.registry.models import Model, ModelVersion
from webapp.studies.models import Attribute


def add_version(context: JobContext, version: ModelVersion, task: Task, attribute: Attribute | None) -> None:
    """Save `version` under the next number of its model, which is created if needed. Call it in a transaction."""
    context.confirm_claim()
    context.study.acquire_lock()
    version.model, _ = Model.objects.get_or_create(study=context.study, task=task.value, attribute=attribute)
    version.number = version.model.versions.count() + 1
    version.job = context.job
    version.created_by = context.user
    version.save()


@transaction.atomic
def resolve_version_labels(version: ModelVersion) -> dict[str, Label]:
    """Return the study's labels by the names in `version.labels`, creating those that the study lacks.

    A label is matched by its ID first, because it may have been renamed since the training.
    """
    study = version.model.study
    label_ids = version.parsed_provenance.label_ids
    labels_by_id = study.labels.in_bulk(label_ids.values())
    resolver = LabelResolver(study)
    return {name: labels_by_id.get(label_ids.get(name)) or resolver.resolve(name) for name in version.labels}
