"""The change history, and the base classes of records whose deletion can be undone."""

from typing import ClassVar, NamedTuple, Self, Unpack

from django.core.exceptions import ValidationError
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from foodqc import limits
from foodqc.formats.cells import clean_text, make_name_key
from webapp.accounts.models import User
from webapp.studies.models.study import SaveOptions, Study

NOT_DELETED = models.Q(deletion=None)


class FieldEdit(NamedTuple):
    """One changed field, with its values as text. A missing value is blank."""

    field_name: str
    before: str
    after: str


def _format_field_values(values: dict[str, object]) -> dict[str, str]:
    return {name: "" if value is None else str(value) for name, value in values.items()}


class Change(models.Model):
    """An entry in a study's history."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="changes")
    user = models.ForeignKey(User, models.PROTECT, null=True)
    """None for the command line."""
    created_at = models.DateTimeField(auto_now_add=True)
    action = models.CharField(max_length=20)
    summary = models.TextField()
    kind = models.CharField(max_length=40, blank=True)
    """The verbose name of the model that `record_id` refers to."""
    record_id = models.BigIntegerField(null=True)
    before = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    after = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    undone = models.BooleanField(default=False)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["kind", "record_id"]), models.Index(fields=["study", "-id"])]

    def __str__(self) -> str:
        return self.summary

    @property
    def edits(self) -> list[FieldEdit]:
        before = _format_field_values(self.before)
        after = _format_field_values(self.after)
        return [FieldEdit(name, before.get(name, ""), text) for name, text in after.items() if before.get(name) != text]

    @property
    def can_undo(self) -> bool:
        return self.action == "deleted" and not self.undone


class NotDeletedManager[M: models.Model](models.Manager[M]):
    """Excludes soft-deleted records."""

    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(NOT_DELETED)


class Record(models.Model):
    """A row of a study's data. Deleting sets `deletion` to the change that did it, so that it can be undone.

    `objects` and related managers exclude deleted rows. Joins do not, but deletion cascades to every record that
    refers to the deleted one, so the parents of a record that is not deleted are never deleted either.
    """

    study = models.ForeignKey(Study, models.CASCADE, related_name="%(class)ss", editable=False)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", editable=False, db_index=False)
    created_at = models.DateTimeField(auto_now_add=True)
    deletion = models.ForeignKey(Change, models.PROTECT, null=True, related_name="+", editable=False, db_index=False)

    objects: ClassVar[models.Manager[Self]] = NotDeletedManager()
    with_deleted: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True

    def validate_unique_identity(self, message: str, **identity: object) -> None:
        """Raise a `ValidationError` with `message` if another record of the study has the field values `identity`."""
        if type(self).objects.filter(study=self.study, **identity).exclude(pk=self.pk).exists():
            raise ValidationError(message)


class NamedRecord(Record):
    """A record that is identified by its name."""

    name = models.CharField(max_length=limits.NAME_LENGTH)
    key = models.TextField(editable=False)
    """The name with case and spacing normalized. Spellings with the same key name the same record."""

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    def save(self, **options: Unpack[SaveOptions]) -> None:
        self.key = make_name_key(self.name)
        super().save(**options)

    def clean(self) -> None:
        self.name = clean_text(self.name or "")
        message = f"Another {self._meta.verbose_name} is already named “{self.name}”."
        self.validate_unique_identity(message, key=make_name_key(self.name), **self.get_name_scope())

    def get_name_scope(self) -> dict[str, object]:
        """Return the field values within which the name must be unique, besides the study."""
        return {}
