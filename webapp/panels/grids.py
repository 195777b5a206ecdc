"""The grids in which a leader enters paper ballots.

Each input has a hidden twin, `seen-<name>`, with the value that the page was loaded with. Only inputs that differ
from their twin are saved, so an unchanged input never overwrites an answer that arrived in the meantime.
"""

from dataclasses import dataclass

from django.http import QueryDict

from foodqc.errors import FoodQCError
from foodqc.formats.cells import clean_text, parse_number
from webapp.accounts.models import User
from webapp.panels.models import Descriptor, Panel, PanelAssignment, Serving
from webapp.panels.selectors.responses import get_assessor_scores
from webapp.panels.selectors.servings import Trial, list_trials
from webapp.panels.services.responses import ScoreEdit, enter_scores, enter_selections


@dataclass(frozen=True)
class GridInput:
    """A text input, with the text that it was loaded with and its current text."""

    name: str
    initial_text: str
    text: str


@dataclass(frozen=True)
class ScoreCell:
    """The input for one serving's score on `descriptor`."""

    descriptor: Descriptor
    input: GridInput


@dataclass(frozen=True)
class ScoreRow:
    """The inputs for one serving."""

    serving: Serving
    cells: list[ScoreCell]


@dataclass(frozen=True)
class SelectionRow:
    """The input for the code that was selected in one trial."""

    trial: Trial
    input: GridInput


def _bind_input(data: QueryDict, name: str, stored_text: str) -> GridInput:
    initial_text = data.get(f"seen-{name}", stored_text)
    return GridInput(name, initial_text, data.get(name, initial_text))


def _parse_score(text: str, cell_name: str) -> float | None:
    """Parse `text`, or return None if it is blank. Scores have no thousands separator, so a comma is a decimal mark."""
    try:
        return parse_number(clean_text(text).replace(",", ".") or None, ".")
    except ValueError as error:
        raise FoodQCError(f"{cell_name}: {error}.") from None


class ScoreGrid:
    """One assessor's servings × descriptors. Text submitted in `data` replaces the stored scores."""

    def __init__(self, assignment: PanelAssignment, data: QueryDict) -> None:
        self.panel = assignment.panel
        self.descriptors = list(self.panel.descriptors.all())
        self.success_message = f"Saved the scores of {assignment}."
        self.rows = []
        scores = get_assessor_scores(assignment)
        for serving in assignment.servings.select_related("product"):
            cells = []
            for descriptor in self.descriptors:
                score = scores.get((serving.pk, descriptor.pk))
                stored_text = "" if score is None else repr(score).removesuffix(".0")
                cells.append(ScoreCell(descriptor, _bind_input(data, f"{serving.pk}-{descriptor.pk}", stored_text)))
            self.rows.append(ScoreRow(serving, cells))

    def save(self, user: User, reason: str) -> None:
        """Store the changed cells, or raise `FoodQCError` and store none."""
        edits = []
        for row in self.rows:
            for cell in row.cells:
                cell_name = f"{cell.descriptor} of {row.serving}"
                expected_value = _parse_score(cell.input.initial_text, cell_name)
                value = _parse_score(cell.input.text, cell_name)
                if value != expected_value:
                    edits.append(ScoreEdit(row.serving, cell.descriptor, expected_value, value))
        enter_scores(self.panel, user, edits, reason)


class SelectionGrid:
    """The selected codes in all trials of a forced-choice panel. Text submitted in `data` replaces the stored codes."""

    success_message = "Saved."

    def __init__(self, panel: Panel, data: QueryDict) -> None:
        self.panel = panel
        self.rows = []
        for trial in list_trials(panel):
            name = str(trial.id)
            initial_code = data.get(f"seen-{name}", trial.selected_code)
            code = data.get(name, trial.selected_code).strip()
            self.rows.append(SelectionRow(trial, GridInput(name, initial_code, code)))

    def save(self, user: User, reason: str) -> None:
        """Store the changed codes, or raise `FoodQCError` and store none."""
        codes_by_trial = {row.trial.id: row.input.text for row in self.rows if row.input.text != row.input.initial_text}
        enter_selections(self.panel, user, codes_by_trial, reason)
