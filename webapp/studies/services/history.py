"""Writing the change history."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from django.db import models

from webapp.accounts.models import User
from webapp.studies.models import Change, Record, Study


@dataclass(frozen=True)
class FieldChanges:
    """The old and new values of the changed fields, by field name. A related record is stored as its text."""

    before: dict[str, object] = field(default_factory=dict)
    after: dict[str, object] = field(default_factory=dict)


def log_change(
    study: Study,
    user: User | None,
    action: str,
    summary: str,
    *,
    kind: str = "",
    record_id: int | None = None,
    before: Mapping[str, object] | None = None,
    after: Mapping[str, object] | None = None,
) -> Change:
    """Save a history entry. `kind` and `record_id` also list it in that record's history."""
    return Change.objects.create(
        study=study,
        user=user,
        action=action,
        summary=summary,
        kind=kind,
        record_id=record_id,
        before=dict(before or {}),
        after=dict(after or {}),
    )


def _get_history_values(instance: models.Model, field_names: list[str]) -> dict[str, object]:
    values = {name: getattr(instance, name) for name in field_names}
    return {name: str(value) if isinstance(value, models.Model) else value for name, value in values.items()}


def compute_field_changes(old: models.Model, new: models.Model) -> FieldChanges:
    """Return the editable fields that differ between two instances of one model."""
    field_names = [
        model_field.name
        for model_field in old._meta.concrete_fields
        if model_field.editable and getattr(old, model_field.attname) != getattr(new, model_field.attname)
    ]
    return FieldChanges(_get_history_values(old, field_names), _get_history_values(new, field_names))


def build_change(record: Record, user: User | None, action: str, field_changes: FieldChanges | None = None) -> Change:
    """Return an unsaved history entry for `record`, to be saved alone or in bulk."""
    kind = str(record._meta.verbose_name)
    field_changes = field_changes or FieldChanges()
    return Change(
        study_id=record.study_id,
        user=user,
        action=action,
        summary=f"{action.capitalize()} {kind} “{record}”",
        kind=kind,
        record_id=record.pk,
        before=field_changes.before,
        after=field_changes.after,
    )


def apply_edits(record: Record, user: User | None, **values: object) -> Change | None:
    """Set `values` on `record` without saving it. Return the unsaved history entry, or None if no value differs."""
    field_names = [name for name, value in values.items() if getattr(record, name) != value]
    if not field_names:
        return None
    before = _get_history_values(record, field_names)
    for name in field_names:
        setattr(record, name, values[name])
    return build_change(record, user, "changed", FieldChanges(before, _get_history_values(record, field_names)))
