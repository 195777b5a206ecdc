"""A method's settings: declared on its dataclass, and validated in the same way for forms, the API and commands."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from foodqc.errors import FoodQCError

type SettingValue = bool | int | str

_BOOLEAN_TEXTS = ("true", "false")


@dataclass(frozen=True)
class Setting:
    """One setting of a method. The type of `default` is the type of the setting."""

    name: str
    default: SettingValue
    display_name: str
    choices: Mapping[str, str]
    """For a text setting, the display name of each allowed value. If it is empty, any text is allowed."""
    minimum: int
    maximum: int
    """The inclusive bounds of an integer setting."""

    def parse_value(self, raw_value: object) -> SettingValue:
        """Return `raw_value`, which may be text, as the setting's type. Raise `FoodQCError` if it is invalid."""
        text = str(raw_value).strip()
        if isinstance(self.default, bool):
            if text.lower() in _BOOLEAN_TEXTS:
                return TypeAdapter(bool).validate_strings(text)
            requirement = f"one of: {', '.join(_BOOLEAN_TEXTS)}"
        elif isinstance(self.default, int):
            adapter: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=self.minimum, le=self.maximum)])
            try:
                return adapter.validate_strings(text)
            except ValidationError:
                requirement = f"a whole number from {self.minimum} to {self.maximum}"
        elif not self.choices or text in self.choices:
            return text
        else:
            requirement = f"one of: {', '.join(self.choices)}"
        raise FoodQCError(f"The setting “{self.name}” must be {requirement}; got “{text[:50]}”.")

    def format_value(self, value: object) -> str:
        """Return the text that pages show for `value`."""
        if isinstance(value, bool):
            return "yes" if value else "no"
        return self.choices.get(str(value), str(value))


def define_setting[T: (bool, int, str)](
    default: T, display_name: str, *, choices: Mapping[str, str] | None = None, minimum: int = 1, maximum: int = 10_000
) -> T:
    """Return a dataclass field that declares a setting. The parameters are the attributes of `Setting`."""
    metadata = {
        "default": default,
        "display_name": display_name,
        "choices": choices or {},
        "minimum": minimum,
        "maximum": maximum,
    }
    return field(default=default, metadata=metadata)


def list_settings(method: object) -> list[Setting]:
    """Return the settings of a method class or instance, in declaration order."""
    if not is_dataclass(method):
        return []
    return [Setting(entry.name, **entry.metadata) for entry in fields(method)]
