"""Saving, soft-deleting and restoring a study's records."""

from collections import Counter, deque

from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.db.models import ForeignKey, QuerySet

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.core.formatting import format_count
from webapp.studies import hooks
from webapp.studies.access import Permission, has_permission
from webapp.studies.models import Change, Image, Record, Sample, Score, Study
from webapp.studies.services.history import build_change, compute_field_changes, log_change


def _list_record_models() -> list[type[Record]]:
    return [model for model in apps.get_models() if issubclass(model, Record)]


def _list_record_foreign_keys() -> list[tuple[type[Record], ForeignKey]]:
    """Return every foreign key from one kind of record to another, with the model that has it."""
    return [
        (model, field)
        for model in _list_record_models()
        for field in model._meta.concrete_fields
        if isinstance(field, ForeignKey) and issubclass(field.target_field.model, Record)
    ]


def _require_score_permission(study: Study, scores: QuerySet[Score], user: User) -> None:
    """Raise `PermissionDenied` if one of `scores` is another member's, unless `user` manages the study."""
    if has_permission(study, Permission.MANAGE):
        return
    if score := scores.exclude(rater__user=user).exclude(rater__user=None).first():
        raise PermissionDenied(
            f"This includes the score “{score}”, so nothing was changed. "
            "Only an owner can change, delete or restore another member's scores."
        )


def _require_deletion_permission(study: Study, change: Change, user: User) -> None:
    """Check every record that `change` deleted, whether it was selected or reached by cascading."""
    _require_score_permission(study, Score.with_deleted.filter(study=study, deletion=change), user)
    hooks.deletion_validators(study, change, user)


@transaction.atomic
def save_record(record: Record, user: User) -> None:
    """Validate and save a new or edited `record`, and log the change. `record.study.roles` must be those of `user`."""
    record.study.acquire_lock()
    record.full_clean(validate_constraints=False)
    if record.pk is None:
        record.created_by = user
        record.save()
        build_change(record, user, "created").save()
    else:
        _update_record(record, user)


def _update_record(record: Record, user: User) -> None:
    if isinstance(record, Score):
        _require_score_permission(record.study, Score.objects.filter(pk=record.pk), user)
    field_changes = compute_field_changes(type(record).with_deleted.get(pk=record.pk), record)
    if not field_changes.after:
        return
    if isinstance(record, Sample) and "name" in field_changes.after:
        record.implicit = False
    record.save()
    build_change(record, user, "changed", field_changes).save()
    if isinstance(record, Image) and "px_per_mm" in field_changes.after:
        hooks.images_changed(record.study, user)


def _cascade_deletion(study: Study, root_model: type[Record], change: Change) -> Counter[type[Record]]:
    """Mark the dependants of the `root_model` rows that `change` deleted, and return their number by model."""
    deleted_counts: Counter[type[Record]] = Counter()
    parent_models = deque([root_model])
    while parent_models:
        parent_model = parent_models.popleft()
        for child_model, foreign_key in _list_record_foreign_keys():
            if foreign_key.related_model is not parent_model:
                continue
            children = child_model.objects.filter(study=study, **{f"{foreign_key.name}__deletion": change})
            if child_count := children.update(deletion=change):
                deleted_counts[child_model] += child_count
                parent_models.append(child_model)
    return deleted_counts


@transaction.atomic
def delete_records(study: Study, records: QuerySet, user: User) -> Change:
    """Soft-delete `records` and their dependants, and return the change, which `undo_deletion` reverses."""
    study.acquire_lock()
    first_record = records.first()
    if first_record is None:
        raise FoodQCError("Nothing is selected.")
    change = build_change(first_record, user, "deleted")
    change.save()
    model = records.model
    selected_count = model.objects.filter(pk__in=records.order_by().values("pk")).update(deletion=change)
    dependant_counts = _cascade_deletion(study, model, change)
    _require_deletion_permission(study, change, user)
    if selected_count > 1:
        change.summary = f"Deleted {format_count(selected_count, model._meta.verbose_name)}"
        change.record_id = None
    if dependant_counts:
        descriptions = [format_count(count, child._meta.verbose_name) for child, count in dependant_counts.items()]
        change.summary += f", with {', '.join(descriptions)}"
    change.save()
    return change


def _require_parents_restorable(study: Study, change: Change) -> None:
    """Raise a `FoodQCError` if a record that `change` deleted refers to one that a later change deleted."""
    for model, foreign_key in _list_record_foreign_keys():
        parent_deletion = f"{foreign_key.name}__deletion"
        records = model.with_deleted.filter(study=study, deletion=change, **{f"{parent_deletion}__isnull": False})
        if records.exclude(**{parent_deletion: change}).exists():
            raise FoodQCError(f"Its {foreign_key.verbose_name} was deleted later. Undo that deletion first.")


@transaction.atomic
def undo_deletion(study: Study, change: Change, user: User) -> None:
    """Restore exactly the records that `change` deleted."""
    study.acquire_lock()
    if not Change.objects.filter(pk=change.pk, action="deleted", undone=False).update(undone=True):
        raise FoodQCError("Only a deletion can be undone, and only once.")
    _require_deletion_permission(study, change, user)
    _require_parents_restorable(study, change)
    for model in _list_record_models():
        try:
            with transaction.atomic():
                model.with_deleted.filter(study=study, deletion=change).update(deletion=None)
        except IntegrityError:
            raise FoodQCError(
                f"The same {model._meta.verbose_name} has been added again since. Rename or delete the new one first."
            ) from None
    log_change(study, user, "restored", f"Undid: {change}", kind=change.kind, record_id=change.record_id)
    change.undone = True
    hooks.images_changed(study, user)
