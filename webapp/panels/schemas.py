"""The ballot that is embedded in an assessor's page. `static/src/pages/ballot.ts` reads it."""

from foodqc.schema import Schema


class BallotQuestion(Schema):
    """A descriptor and its scale."""

    id: int
    name: str
    definition: str
    low_anchor: str
    high_anchor: str
    scale: str
    minimum: float | None
    maximum: float | None


class BallotServing(Schema):
    """A serving, identified only by its blind code: even a row id could reveal the product."""

    code: str
    session: int | None
    scores: dict[int, float | None]
    """By descriptor id."""
    is_selected: bool | None


class Ballot(Schema):
    """Everything that an assessor's browser receives."""

    is_forced_choice: bool
    questions: list[BallotQuestion]
    servings: list[BallotServing]
    has_more_sessions: bool
