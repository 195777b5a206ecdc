"""The base class of typed records that are stored as JSON or returned by the API."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict, JsonValue

type JsonObject = dict[str, JsonValue]


class Schema(BaseModel):
    """A validated record.

    Where the stored key differs from the attribute name, declare it with `Field(alias=...)`. Both spellings are
    accepted as input, and the alias is written.
    """

    # `defer_build` postpones compiling each validator until its first use, which keeps command start-up short.
    model_config: ClassVar[ConfigDict] = ConfigDict(
        validate_by_name=True, validate_by_alias=True, serialize_by_alias=True, defer_build=True
    )

    def to_json_object(self) -> JsonObject:
        """Return the record as JSON-compatible values under its stored keys."""
        return self.model_dump(mode="json")
