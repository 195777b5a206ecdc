"""Resolving the target of a model: an attribute, `regions` or `classes`."""

from typing import NamedTuple

from foodqc.errors import FoodQCError
from foodqc.formats.cells import make_name_key
from foodqc.learn.contracts import Task
from webapp.registry.models import TASK_BY_TARGET
from webapp.studies.models import Attribute, Study


class Target(NamedTuple):
    task: Task
    attribute: Attribute | None
    """Set for regression only."""


def get_attribute_by_name(study: Study, name: str) -> Attribute:
    """Return the attribute called `name`, or raise an error that lists the study's attributes."""
    if attribute := study.attributes.filter(key=make_name_key(name)).first():
        return attribute
    available_names = ", ".join(study.attributes.values_list("name", flat=True)) or "none yet"
    raise FoodQCError(f"The study “{study}” has no attribute “{name}”. Its attributes: {available_names}.")


def get_attribute_by_id(study: Study, attribute_id: int | None) -> Attribute:
    """Return the attribute that a job's parameters name. It may have been deleted while the job was queued."""
    if attribute_id is not None and (attribute := study.attributes.filter(pk=attribute_id).first()):
        return attribute
    raise FoodQCError(f"The attribute with ID {attribute_id} has been deleted.")


def resolve_target(study: Study, name: str) -> Target:
    """Return the target called `name`. An attribute that is itself called `regions` or `classes` takes precedence."""
    key = make_name_key(name)
    if key in TASK_BY_TARGET and not study.attributes.filter(key=key).exists():
        return Target(TASK_BY_TARGET[key], None)
    return Target(Task.REGRESSION, get_attribute_by_name(study, name))
