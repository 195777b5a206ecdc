"""Exclusion of assessors, products and attributes from a panel's analysis."""

from django.db import transaction

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.panels.models import MAX_REASON_LENGTH, Descriptor, Exclusion, Panel, PanelAssignment
from webapp.panels.services.history import log_panel_change
from webapp.studies.models import Product

type ExclusionSubject = PanelAssignment | Product | Descriptor

_FIELD_NAMES = {PanelAssignment: "assignment", Product: "product", Descriptor: "descriptor"}


@transaction.atomic
def add_exclusion(panel: Panel, user: User, subject: ExclusionSubject, reason: str) -> None:
    """Exclude `subject`, which belongs to `panel`. If it is already excluded, the first reason is kept."""
    reason = reason[:MAX_REASON_LENGTH]
    if not reason.strip():
        raise FoodQCError(f"Give a reason for excluding {subject}.")
    lookup = {_FIELD_NAMES[type(subject)]: subject}
    exclusion, _ = panel.exclusions.get_or_create(defaults={"reason": reason, "user": user}, **lookup)
    log_panel_change(panel, user, "excluded", f"Left {exclusion} out of “{panel}” ({reason})")


@transaction.atomic
def remove_exclusion(exclusion: Exclusion, user: User) -> None:
    """Return the excluded assessor, product or attribute to the analysis."""
    log_panel_change(exclusion.panel, user, "included", f"Took {exclusion} back into “{exclusion.panel}”")
    exclusion.delete()
