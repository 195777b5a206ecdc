"""Changes to a study's assessors."""

from collections.abc import Sequence

from django.db import transaction

from foodqc.formats.cells import clean_text, make_name_key
from webapp.accounts.models import User
from webapp.panels.models import MAX_NOTES_LENGTH, Assessor, Panel, PanelAssignment
from webapp.studies.services.history import log_change


def assign_assessors(panel: Panel, names: Sequence[str]) -> list[PanelAssignment]:
    """Return an assignment to `panel` for each of `names`, creating assessors and assignments as needed.

    A new assessor whose name is a member's username is linked to that user, whose home page then lists the ballot.
    """
    members = {make_name_key(user.username): user for user in User.objects.filter(memberships__study=panel.study)}
    assignments = []
    for name in map(clean_text, names):
        key = make_name_key(name)
        defaults = {"name": name, "user": members.get(key)}
        assessor, _ = Assessor.objects.get_or_create(study=panel.study, key=key, defaults=defaults)
        assignment, _ = PanelAssignment.objects.get_or_create(panel=panel, assessor=assessor)
        assignments.append(assignment)
    return assignments


@transaction.atomic
def update_assessor_notes(assessor: Assessor, user: User, notes: str) -> None:
    """Replace the screening and training notes, truncating `notes` to `MAX_NOTES_LENGTH`."""
    previous_notes = assessor.notes
    assessor.notes = notes[:MAX_NOTES_LENGTH]
    assessor.save()
    summary = f"Changed the record of {assessor}"
    log_change(
        assessor.study, user, "changed", summary, before={"notes": previous_notes}, after={"notes": assessor.notes}
    )
