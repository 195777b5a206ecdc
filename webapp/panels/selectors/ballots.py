"""Ballot links, and what an assessor may see through one."""

from collections import defaultdict

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.core.parsers import parse_id
from webapp.panels.models import Panel, PanelAssignment, Response, Serving
from webapp.panels.schemas import Ballot, BallotQuestion, BallotServing
from webapp.studies.models import Study


def _list_unexpired_assignments() -> QuerySet[PanelAssignment]:
    return PanelAssignment.objects.filter(link_expires_at__gt=timezone.now()).select_related("panel")


def get_assignment_by_secret(secret: str) -> PanelAssignment:
    """Return the assignment whose current link contains `secret`, or raise `FoodQCError`."""
    assignment_id = parse_id(secret.partition("-")[0])
    assignment = _list_unexpired_assignments().select_related("assessor").filter(pk=assignment_id).first()
    if assignment is None or not constant_time_compare(secret, assignment.secret):
        raise FoodQCError("This link has expired or was replaced. Ask the panel leader for a new one.")
    return assignment


def list_open_assignments(study: Study, user: User) -> QuerySet[PanelAssignment]:
    """Return the assignments in `study` whose ballots `user` can fill in now."""
    return _list_unexpired_assignments().filter(panel__study=study, panel__state=Panel.State.OPEN, assessor__user=user)


def list_open_servings(assignment: PanelAssignment) -> QuerySet[Serving]:
    """Return the servings of the sessions opened so far. Raise `FoodQCError` if the panel is not open."""
    if assignment.panel.state != Panel.State.OPEN:
        raise FoodQCError("This tasting is closed. Tell the panel leader if you had not finished.")
    return assignment.servings.filter(session__lte=assignment.panel.open_session)


def build_ballot(assignment: PanelAssignment, is_forced_choice: bool) -> Ballot:
    """Return the open servings and the assessor's own answers, with nothing that identifies a product."""
    panel = assignment.panel
    servings = list(list_open_servings(assignment))
    scores: dict[int, dict[int, float | None]] = defaultdict(dict)
    responses = Response.objects.filter(serving__in=servings).values_list("serving", "descriptor", "value")
    for serving_id, descriptor_id, value in responses:
        scores[serving_id][descriptor_id] = value
    return Ballot(
        is_forced_choice=is_forced_choice,
        questions=[
            BallotQuestion.model_validate(descriptor, from_attributes=True) for descriptor in panel.descriptors.all()
        ],
        servings=[
            BallotServing(
                code=serving.code,
                session=serving.session,
                scores=scores[serving.pk],
                is_selected=serving.selected_as_odd,
            )
            for serving in servings
        ],
        has_more_sessions=panel.has_unopened_sessions,
    )
