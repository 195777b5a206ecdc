"""Creating and updating studies."""

from copy import deepcopy
from dataclasses import asdict
from itertools import count

from django.db import transaction
from django.utils.text import slugify

from webapp.accounts.models import User
from webapp.studies import hooks
from webapp.studies.models import Attribute, Membership, Role, Study
from webapp.studies.presets import STUDY_TEMPLATES
from webapp.studies.services.history import compute_field_changes, log_change


def build_slug(name: str) -> str:
    """Return the slug for a study called `name`, without the numeric suffix that makes it unique."""
    return slugify(name, allow_unicode=True)[:70] or "study"


def _find_unused_slug(name: str) -> str:
    base_slug = build_slug(name)
    candidates = (base_slug if number == 1 else f"{base_slug}-{number}" for number in count(1))
    return next(slug for slug in candidates if not Study.objects.filter(slug=slug).exists())


@transaction.atomic
def create_study(study: Study, owner: User | None) -> Study:
    """Save the new `study` with a unique slug and the content of its template. `owner` may be None."""
    template = STUDY_TEMPLATES[study.template]
    study.slug = _find_unused_slug(study.name)
    study.px_per_mm = study.px_per_mm or template.px_per_mm
    study.measurement_settings = deepcopy(template.measurement_settings)
    study.tissue_settings = deepcopy(template.tissue_settings)
    study.full_clean()
    study.save()
    for attribute in template.attributes:
        Attribute.objects.create(study=study, created_by=owner, **asdict(attribute))
    hooks.study_created(study, template)
    if owner:
        Membership.objects.create(study=study, user=owner, role=Role.OWNER)
        study.roles = frozenset([Role.OWNER])
    log_change(study, owner, "created", "Created the study")
    return study


@transaction.atomic
def update_study(study: Study, user: User) -> None:
    """Validate `study`, and save and log the fields that differ from the stored ones."""
    study.full_clean()
    changes = compute_field_changes(Study.objects.get(pk=study.pk), study)
    if changes.after:
        study.save(update_fields=list(changes.after))
        log_change(study, user, "changed", "Changed the study's settings", before=changes.before, after=changes.after)
