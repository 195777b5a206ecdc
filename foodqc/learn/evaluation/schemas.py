"""The fields that the evaluations of all tasks share."""

from enum import StrEnum

from pydantic import Field, model_validator

from foodqc.schema import JsonObject, Schema


class EvaluationGrade(StrEnum):
    """How far a model's results can be relied on."""

    WEAK = "weak"
    USABLE = "usable"
    STRONG = "strong"


def _derive_grade(verdict: str) -> EvaluationGrade:
    """Return the grade of an evaluation that FoodQC 0.2.0 or earlier stored, which has only the `verdict` sentence."""
    if verdict.startswith("Weak"):
        return EvaluationGrade.WEAK
    return EvaluationGrade.USABLE if verdict.startswith("Usable") else EvaluationGrade.STRONG


class Evaluation(Schema):
    """The base class of each task's evaluation."""

    image_count: int = Field(alias="images")
    sample_count: int = Field(alias="samples")
    verdict: str
    """A sentence for display. Code tests `grade` instead."""
    grade: EvaluationGrade
    notes: list[str] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _add_missing_grade(cls, data: object) -> object:
        if isinstance(data, dict) and "grade" not in data and isinstance(data.get("verdict"), str):
            return data | {"grade": _derive_grade(data["verdict"])}
        return data

    @property
    def is_weak(self) -> bool:
        return self.grade is EvaluationGrade.WEAK


class HeadlineMetrics(Schema):
    """The metrics that a model card shows. Those of other tasks are None."""

    mae: float | None = None
    iou: float | None = None
    recall: float | None = None
    accuracy: float | None = None
    f1: float | None = None


class EvaluationSummary(Evaluation):
    """The subset of any task's evaluation that an imported version retains."""

    metrics: HeadlineMetrics
    baseline: HeadlineMetrics
    target_range: tuple[float, float] | None = Field(default=None, alias="range")
    interval_half_width: float | None = None

    def to_json_object(self) -> JsonObject:
        """Return the fields that were set, under their stored keys."""
        return self.model_dump(mode="json", exclude_unset=True)
