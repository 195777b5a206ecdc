"""State transitions of a panel, and the renewal of ballot links."""

import datetime as dt
import secrets
from collections.abc import Sequence
from random import SystemRandom

from django.db import transaction
from django.utils import timezone

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.panels.models import Panel, PanelAssignment, Serving
from webapp.panels.services.history import log_panel_change
from webapp.panels.test_types.registry import get_test_type

LINK_LIFETIME = dt.timedelta(days=14)


def _change_state(panel: Panel, user: User, expected_state: Panel.State, new_state: Panel.State, action: str) -> None:
    """Apply a transition with a conditional update, so that only one of several concurrent requests succeeds."""
    if not Panel.objects.filter(pk=panel.pk, state=expected_state).update(state=new_state):
        raise FoodQCError(f"This panel is not {expected_state.label.lower()}.")
    panel.state = new_state
    log_panel_change(panel, user, action, f"{action.capitalize()} the panel “{panel}”")


def _create_servings(panel: Panel, assignments: Sequence[PanelAssignment]) -> None:
    products = list(panel.products.all())
    planned_servings = get_test_type(panel).plan_servings(panel, len(products), len(assignments), SystemRandom())
    servings = (
        Serving(
            assignment=assignments[planned.assessor_index],
            product=products[planned.product_index],
            replicate=str(planned.replicate),
            session=planned.session,
            position=planned.position,
            code=planned.code,
        )
        for planned in planned_servings
    )
    Serving.objects.bulk_create(servings, batch_size=1000)


def _issue_link(assignment: PanelAssignment) -> None:
    assignment.link_salt = secrets.token_hex(16)
    assignment.link_expires_at = timezone.now() + LINK_LIFETIME
    assignment.save()


@transaction.atomic
def open_panel(panel: Panel, user: User) -> None:
    """Generate a draft's serving order, blind codes and ballot links. The design cannot change afterwards."""
    if not (get_test_type(panel).is_forced_choice or panel.descriptors.exists()):
        raise FoodQCError("Add at least one attribute first.")
    if panel.products.count() < 2:
        raise FoodQCError("A product of this panel was deleted. Change the design first.")
    _change_state(panel, user, Panel.State.DRAFT, Panel.State.OPEN, "opened")
    assignments = list(panel.assignments.all())
    _create_servings(panel, assignments)
    for assignment in assignments:
        _issue_link(assignment)


@transaction.atomic
def close_panel(panel: Panel, user: User) -> None:
    """Stop accepting ballots, and make the results visible to the study's members."""
    _change_state(panel, user, Panel.State.OPEN, Panel.State.CLOSED, "closed")


@transaction.atomic
def reopen_panel(panel: Panel, user: User) -> None:
    """Accept ballots again."""
    _change_state(panel, user, Panel.State.CLOSED, Panel.State.OPEN, "reopened")


@transaction.atomic
def open_next_session(panel: Panel, user: User) -> None:
    """Add the next session to the ballots, and extend the links by `LINK_LIFETIME` so that one lasts the whole panel."""
    panel.open_session = min(panel.open_session + 1, panel.session_count)
    panel.save(update_fields=["open_session"])
    panel.assignments.update(link_expires_at=timezone.now() + LINK_LIFETIME)
    log_panel_change(panel, user, "opened", f"Opened session {panel.open_session} of “{panel}”")


@transaction.atomic
def replace_link(assignment: PanelAssignment, user: User) -> None:
    """Issue a new ballot link, which invalidates the old one."""
    _issue_link(assignment)
    log_panel_change(assignment.panel, user, "access", f"Replaced the link of {assignment} in “{assignment.panel}”")
