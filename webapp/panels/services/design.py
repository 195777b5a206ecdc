"""Changes to the design of a draft panel."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

from django.db import transaction

from foodqc import limits
from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.core.formatting import format_count
from webapp.panels.models import Descriptor, Panel
from webapp.panels.services.assessors import assign_assessors
from webapp.panels.services.history import log_panel_change
from webapp.panels.test_types.registry import get_test_type
from webapp.studies.presets import STUDY_TEMPLATES
from webapp.studies.services.resolver import RecordResolver


def _validate_design(panel: Panel, product_count: int, assessor_count: int) -> None:
    if error := get_test_type(panel).get_product_count_error(product_count):
        raise FoodQCError(error)
    if not max(2, panel.sessions_per_replicate) <= product_count <= limits.PANEL_PRODUCTS:
        raise FoodQCError(
            f"A panel needs 2 to {limits.PANEL_PRODUCTS} products, and at least one for each session; "
            f"got {format_count(product_count, 'product')} and {format_count(panel.sessions_per_replicate, 'session')}."
        )
    if not 1 <= assessor_count <= limits.PANEL_ASSESSORS:
        raise FoodQCError(f"A panel needs 1 to {limits.PANEL_ASSESSORS} assessors; got {assessor_count}.")


def _create_initial_descriptors(panel: Panel) -> None:
    """Copy the descriptors of the latest designed panel of the same type, or else those of the study's template."""
    study = panel.study
    previous_panel = study.panels.filter(kind=panel.kind, import_digest="").exclude(pk=panel.pk).first()
    if previous_panel:
        for field_values in previous_panel.descriptors.values(*Descriptor.EDITABLE_FIELDS):
            panel.descriptors.create(**field_values)
    else:
        for preset in STUDY_TEMPLATES[study.template].descriptors:
            panel.descriptors.create(**asdict(preset))


@transaction.atomic
def save_draft(panel: Panel, user: User, product_names: Sequence[str], assessor_names: Sequence[str]) -> Panel:
    """Create or update a draft with exactly these products and assessors. Unknown names are added to the study."""
    is_new = panel.pk is None
    if not is_new and not Panel.objects.filter(pk=panel.pk, state=Panel.State.DRAFT).exists():
        raise FoodQCError("The serving order has been generated, so the design can no longer change.")
    resolver = RecordResolver(panel.study, user)
    products = {resolver.resolve_product(name) for name in product_names}
    _validate_design(panel, len(products), len(assessor_names))

    is_forced_choice = get_test_type(panel).is_forced_choice
    if is_forced_choice:
        panel.sessions_per_replicate = 1
    panel.save()
    panel.products.set(products)
    assignments = assign_assessors(panel, assessor_names)
    panel.assignments.exclude(pk__in=[assignment.pk for assignment in assignments]).delete()
    if is_new and not is_forced_choice:
        _create_initial_descriptors(panel)
    action = "created" if is_new else "changed"
    log_panel_change(panel, user, action, f"{action.capitalize()} the panel “{panel}”")
    return panel


@transaction.atomic
def save_descriptors(changed: Iterable[Descriptor], deleted: Iterable[Descriptor]) -> None:
    """Apply validated edits to a draft's descriptors. `changed` includes the new ones."""
    for descriptor in deleted:
        descriptor.delete()
    for descriptor in changed:
        descriptor.save()


@transaction.atomic
def discard_draft(panel: Panel, user: User) -> None:
    """Delete `panel`, which the caller has checked to be a draft."""
    log_panel_change(panel, user, "discarded", f"Discarded the design “{panel}”")
    panel.delete()
