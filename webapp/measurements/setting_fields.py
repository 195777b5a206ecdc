"""Describes the fields of a settings `Schema`, so that forms, serializers and command options can be derived from it.

This module does not import Django, because `foodqc measure` runs without it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from foodqc.errors import FoodQCError
from foodqc.schema import Schema

type SettingValue = bool | int | float | str

_VALUE_TYPES: dict[object, type] = {bool: bool, int: int, float: float}
"""The value type of each supported annotation other than `Literal`."""


@dataclass(frozen=True)
class SettingField:
    """One setting: a bool, an int, a float, or a str that is one of `choices`."""

    name: str
    """The stored key, which also names the form field, the API field and the command option."""
    title: str
    description: str
    value_type: type
    default: SettingValue
    minimum: float | None
    maximum: float | None
    choices: dict[str, str]
    """The display name of each allowed value. Empty unless `value_type` is str."""

    @property
    def integer_bounds(self) -> tuple[int | None, int | None]:
        """The smallest and largest allowed integer. None is unbounded."""
        return (
            None if self.minimum is None else math.ceil(self.minimum),
            None if self.maximum is None else math.floor(self.maximum),
        )

    def format_value(self, value: object) -> str:
        """Return `value` as pages and reports show it."""
        if isinstance(value, bool):
            return "yes" if value else "no"
        return f"{value:.10g}" if isinstance(value, int | float) else self.choices[str(value)]


def _get_choices(field: FieldInfo) -> dict[str, str]:
    if get_origin(field.annotation) is not Literal:
        return {}
    extra = field.json_schema_extra
    labels = extra.get("labels") if isinstance(extra, dict) else None
    labels = labels if isinstance(labels, dict) else {}
    return {value: str(labels.get(value, value)) for value in get_args(field.annotation)}


def _get_bound(field: FieldInfo, constraint_name: str) -> float | None:
    return next((getattr(item, constraint_name) for item in field.metadata if hasattr(item, constraint_name)), None)


def list_setting_fields(settings_type: type[Schema]) -> list[SettingField]:
    """Describe each field of `settings_type`, in the order of declaration.

    A field needs a default and a `title`, and may have `description`, `ge` and `le`. A `Literal` field gives display
    names in `json_schema_extra={"labels": {value: name}}`. Any other declaration raises `TypeError`.
    """
    setting_fields = []
    for attribute, field in settings_type.model_fields.items():
        choices = _get_choices(field)
        value_type: type | None = str if choices else _VALUE_TYPES.get(field.annotation)
        if value_type is None:
            raise TypeError(
                f"{settings_type.__name__}.{attribute} must be a bool, int, float or Literal; got {field.annotation}."
            )
        if field.is_required() or not field.title:
            raise TypeError(f"{settings_type.__name__}.{attribute} must have a default and a title.")
        setting_fields.append(
            SettingField(
                name=field.alias or attribute,
                title=field.title,
                description=field.description or "",
                value_type=value_type,
                default=field.default,
                minimum=_get_bound(field, "ge"),
                maximum=_get_bound(field, "le"),
                choices=choices,
            )
        )
    return setting_fields


def parse_settings[S: Schema](settings_type: type[S], values: Mapping[str, object]) -> S:
    """Return `values` as a `settings_type`, or raise `FoodQCError` for the first constraint that they violate."""
    try:
        return settings_type.model_validate(values)
    except ValidationError as error:
        details = error.errors()[0]
        message = details["msg"].removeprefix("Value error, ").removesuffix(".")
        if not details["loc"]:  # A validator of the whole schema names the settings in its own message.
            raise FoodQCError(f"{message}.") from None
        raise FoodQCError(f"Invalid `{details['loc'][0]}`: {message}; got {details['input']}.") from None


def describe_settings(settings: Schema) -> str:
    """Return each setting's title and value, for a statement of provenance."""
    values = settings.to_json_object()
    fields = list_setting_fields(type(settings))
    return "; ".join(f"{field.title}: {field.format_value(values[field.name])}" for field in fields)
