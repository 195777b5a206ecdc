"""A panel's servings, grouped into trials and sessions."""

from dataclasses import dataclass
from itertools import groupby

from webapp.panels.models import Panel, PanelAssignment, Serving


@dataclass(frozen=True)
class Trial:
    """The servings from which one assessor selects one in a forced-choice test."""

    servings: list[Serving]

    def __str__(self) -> str:
        return f"{self.assignment}, trial {self.replicate}"

    @property
    def id(self) -> int:
        """The id of the first serving."""
        return self.servings[0].pk

    @property
    def assignment(self) -> PanelAssignment:
        return self.servings[0].assignment

    @property
    def replicate(self) -> str:
        return self.servings[0].replicate

    @property
    def selected_serving(self) -> Serving | None:
        return next((serving for serving in self.servings if serving.selected_as_odd), None)

    @property
    def selected_code(self) -> str:
        """The blind code of `selected_serving`, or "" if the trial is unanswered."""
        return self.selected_serving.code if self.selected_serving else ""


@dataclass(frozen=True)
class Tray:
    """One assessor's servings in one session, in serving order."""

    assignment: PanelAssignment
    servings: list[Serving]


@dataclass(frozen=True)
class SessionPlan:
    """What to prepare for one session."""

    number: int | None
    trays: list[Tray]
    code_groups: list[list[Serving]]
    """The servings that share each blind code, ordered by product."""


def list_trials(panel: Panel) -> list[Trial]:
    """Return one trial for each assessor and replicate of a forced-choice panel."""
    servings = Serving.objects.filter(assignment__panel=panel).select_related("assignment__assessor")
    groups = groupby(servings, lambda serving: (serving.assignment_id, serving.replicate))
    return [Trial(list(group)) for _, group in groups]


def _build_session_plan(number: int | None, servings: list[Serving]) -> SessionPlan:
    trays = [
        Tray(assignment, list(group)) for assignment, group in groupby(servings, lambda serving: serving.assignment)
    ]
    ordered_by_product = sorted(servings, key=lambda serving: (serving.product.key, serving.code))
    code_groups = [list(group) for _, group in groupby(ordered_by_product, lambda serving: serving.code)]
    return SessionPlan(number, trays, code_groups)


def list_session_plans(panel: Panel) -> list[SessionPlan]:
    """Return the trays and codes of each session, in order."""
    servings = (
        Serving.objects.filter(assignment__panel=panel)
        .select_related("assignment__assessor", "product")
        .order_by("session", "assignment_id", "position")
    )
    return [
        _build_session_plan(number, list(group)) for number, group in groupby(servings, lambda serving: serving.session)
    ]
