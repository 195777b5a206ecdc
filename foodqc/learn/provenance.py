"""The record of everything besides the training set that repeating a training run needs."""

from pydantic import Field

from foodqc.learn.data import StepSchedule
from foodqc.schema import JsonObject, Schema


class Provenance(Schema):
    """How a model version was trained. Imported versions have only some fields, and those of FoodQC 0.1.0 have none."""

    libraries: dict[str, str] = Field(default_factory=dict)
    """The version of each library, by name."""
    pretrained: dict[str, str] = Field(default_factory=dict)
    """The SHA-256 of each file of pretrained weights, by repository."""
    time_budget_minutes: float | None = Field(default=None, alias="minutes")
    white_level: int = 0
    step_schedules: dict[str, StepSchedule] | None = Field(default=None, alias="paces")
    """None if the training cannot be repeated in this installation."""
    label_ids: dict[str, int] = Field(default_factory=dict)
    """The database id of each label, by its name at the time of training."""
    bounds: tuple[float | None, float | None] = (None, None)
    """For regression, the minimum and maximum of the attribute's scale."""
    label_names: list[tuple[int, str]] = Field(default_factory=list, alias="learned_as")
    """For segmentation and classification, each label's id and the name under which it was learned."""
    is_synthetic: bool | None = Field(default=None, alias="generated")
    """For an imported version, whether its training data was generated."""

    def to_json_object(self) -> JsonObject:
        """Return the fields that were set, under their stored keys."""
        return self.model_dump(mode="json", exclude_unset=True)
