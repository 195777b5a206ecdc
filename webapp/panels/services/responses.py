"""Answers from assessors' devices, and their entry and correction by the panel leader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.core.formatting import format_count
from webapp.panels.models import MAX_REASON_LENGTH, Descriptor, Panel, PanelAssignment, Response, Serving
from webapp.panels.selectors.ballots import list_open_servings
from webapp.panels.selectors.servings import list_trials
from webapp.panels.services.history import log_panel_change
from webapp.panels.test_types.registry import get_test_type


@dataclass(frozen=True)
class ScoreEdit:
    """A cell that the leader changed. None is an empty cell."""

    serving: Serving
    descriptor: Descriptor
    expected_value: float | None
    """The cell's value when the leader's page was loaded."""
    value: float | None

    def __str__(self) -> str:
        return f"{self.serving.assignment}, {self.serving}, {self.descriptor}"


def _store_selection(assignment: PanelAssignment, replicate: str, selected: Serving | None) -> None:
    """Mark `selected` as the answer to a trial, or make the trial unanswered if it is None."""
    assignment.servings.filter(replicate=replicate).update(selected_as_odd=None if selected is None else False)
    if selected:
        assignment.servings.filter(pk=selected.pk).update(selected_as_odd=True)


def _store_assessor_score(panel: Panel, serving: Serving, descriptor_id: int | None, value: float | None) -> None:
    descriptor = panel.descriptors.filter(pk=descriptor_id or 0).first()
    if descriptor is None or value is None:
        raise FoodQCError(
            f"An answer needs a question of this panel and a value; got question={descriptor_id}, value={value}."
        )
    if error := descriptor.get_scale_error(value):
        raise FoodQCError(f"{error}.")
    response, created = Response.objects.get_or_create(
        serving=serving, descriptor=descriptor, defaults={"value": value}
    )
    if not created:
        Response.objects.filter(pk=response.pk, entered_by=None).update(value=value, updated_at=timezone.now())


@transaction.atomic
def record_answer(assignment: PanelAssignment, code: str, descriptor_id: int | None, value: float | None) -> None:
    """Store an answer from the assessor's device. It never replaces one that the leader entered.

    In a forced-choice test the answer is `code` itself, and `descriptor_id` and `value` are ignored.
    """
    serving = list_open_servings(assignment).filter(code=code).first()
    if serving is None:
        raise FoodQCError(f"You have no cup {code}.")
    if not get_test_type(assignment.panel).is_forced_choice:
        _store_assessor_score(assignment.panel, serving, descriptor_id, value)
    elif not serving.entered_by_leader:
        _store_selection(assignment, serving.replicate, serving)


def _log_correction(panel: Panel, user: User, subject: str, reason: str, old_value: object, new_value: object) -> None:
    """Record a change to an existing answer. Raise `FoodQCError` if `reason` is blank."""
    if not reason.strip():
        raise FoodQCError(f"{subject} already has an answer. Give a reason for the correction.")
    summary = f"Corrected {subject} in “{panel}” ({reason[:MAX_REASON_LENGTH]})"
    log_panel_change(panel, user, "corrected", summary, before={"value": old_value}, after={"value": new_value})


@transaction.atomic
def enter_scores(panel: Panel, user: User, edits: Sequence[ScoreEdit], reason: str) -> None:
    """Apply all of `edits` or none. Changing an existing score requires a `reason`."""
    panel.study.acquire_lock()
    for edit in edits:
        response, _ = Response.objects.get_or_create(serving=edit.serving, descriptor=edit.descriptor)
        if response.value != edit.expected_value:
            raise FoodQCError(f"{edit} was changed meanwhile. Open the page again to see it.")
        if edit.value is not None and (error := edit.descriptor.get_scale_error(edit.value)):
            raise FoodQCError(f"{edit}: {error}.")
        if response.value is not None:
            _log_correction(panel, user, str(edit), reason, response.value, edit.value)
        response.value = edit.value
        response.entered_by = user
        response.save()
    if new_count := sum(edit.expected_value is None for edit in edits):
        log_panel_change(panel, user, "entered", f"Typed {format_count(new_count, 'answer')} into “{panel}”")


@transaction.atomic
def enter_selections(panel: Panel, user: User, codes_by_trial: Mapping[int, str], reason: str) -> None:
    """Set the selected blind code of each trial id in `codes_by_trial`; "" erases an answer.

    All are applied or none. Changing an existing answer requires a `reason`.
    """
    for trial in list_trials(panel):
        if trial.id not in codes_by_trial:
            continue
        code = codes_by_trial[trial.id]
        servings_by_code = {serving.code: serving for serving in trial.servings}
        if code and code not in servings_by_code:
            raise FoodQCError(f"{trial}: {code} is not one of its cups.")
        if trial.selected_code:
            _log_correction(panel, user, str(trial), reason, trial.selected_code, code)
        trial.assignment.servings.filter(replicate=trial.replicate).update(entered_by_leader=True)
        _store_selection(trial.assignment, trial.replicate, servings_by_code.get(code))
