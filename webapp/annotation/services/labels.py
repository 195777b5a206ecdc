"""Creates and updates a study's labels."""

from itertools import count

from django.db import transaction

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.formats.cells import clean_text, make_name_key
from webapp.accounts.models import User
from webapp.annotation.models import MAX_LABEL_NUMBER, Label
from webapp.studies.models import Study
from webapp.studies.presets import StudyTemplate
from webapp.studies.services.history import compute_field_changes, log_change

LABEL_COLOURS = ["#00c2ff", "#ffd400", "#00e39a", "#ff6ec7", "#ff8a00", "#a78bfa", "#ffffff", "#b6e600"]
"""Bright enough to be visible on food, and different in lightness as well as hue."""


class LabelResolver:
    """Looks up labels by name or class number, and creates those that are missing.

    `class_names` maps the class numbers of imported masks to label names.
    """

    def __init__(self, study: Study, class_names: dict[int, str] | None = None) -> None:
        self.study = study
        self.class_names = class_names or {}
        self.created_count = 0
        self._labels_by_key = {label.key: label for label in study.labels.all()}
        self._labels_by_number = {label.number: label for label in self._labels_by_key.values()}

    def resolve(self, name_or_number: str | int) -> Label:
        """Return the label with this name or class number. A new label keeps the number if that is unused."""
        if isinstance(name_or_number, str):
            return self._resolve_name(name_or_number)
        number = name_or_number
        if number not in self.class_names and number in self._labels_by_number:
            return self._labels_by_number[number]
        return self._resolve_name(self.class_names.get(number, f"class {number}"), preferred_number=number)

    def _resolve_name(self, name: str, preferred_number: int | None = None) -> Label:
        name = clean_text(name)[: limits.NAME_LENGTH] or "unlabelled"
        key = make_name_key(name)
        if key in self._labels_by_key:
            return self._labels_by_key[key]
        label_count = len(self._labels_by_key)
        if label_count >= limits.LABELS:
            raise FoodQCError(f"A study can have at most {limits.LABELS} labels, so “{name}” cannot be added.")
        label = self.study.labels.create(
            name=name,
            key=key,
            number=self._allocate_number(preferred_number),
            colour=LABEL_COLOURS[label_count % len(LABEL_COLOURS)],
        )
        self._labels_by_key[key] = label
        self._labels_by_number[label.number] = label
        self.created_count += 1
        return label

    def _allocate_number(self, preferred_number: int | None) -> int:
        used_numbers = self._labels_by_number
        if (
            preferred_number is not None
            and preferred_number not in used_numbers
            and preferred_number <= MAX_LABEL_NUMBER
        ):
            return preferred_number
        return next(number for number in count(1) if number not in used_numbers and number not in self.class_names)


def create_template_labels(study: Study, template: StudyTemplate) -> None:
    """Create the labels that a new study's template lists."""
    resolver = LabelResolver(study)
    for name in template.labels:
        resolver.resolve(name)


@transaction.atomic
def add_label(study: Study, name: str, user: User | None) -> Label:
    """Create the label `name`, or unarchive it if it exists."""
    study.acquire_lock()
    label = LabelResolver(study).resolve(name)
    label.archived = False
    label.save()
    log_change(study, user, "created", f"Added the label “{label}”")
    return label


@transaction.atomic
def update_label(label: Label, user: User) -> None:
    """Save the modified `label` and log the fields that changed."""
    label.study.acquire_lock()
    label.key = make_name_key(label.name)
    if label.study.labels.filter(key=label.key).exclude(pk=label.pk).exists():
        raise FoodQCError(f"Another label is already named “{label}”.")
    changes = compute_field_changes(Label.objects.get(pk=label.pk), label)
    label.save()
    new_values = {field: value for field, value in changes.after.items() if field != "key"}
    if new_values:
        log_change(
            label.study, user, "changed", f"Changed the label “{label}”", before=changes.before, after=new_values
        )
