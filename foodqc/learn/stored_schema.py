"""Declarations of the classes that model files may contain, and of the fields that each one stores.

Model files are hashed and never rewritten, so a stored key cannot change. To rename an attribute, keep its old name as
`StoredField.key`. To add one, give it a `StoredField.default` for the files that lack it.
"""

from collections.abc import Callable, Sequence
from dataclasses import MISSING, dataclass, field


@dataclass(frozen=True)
class StoredField:
    """One attribute of a stored class."""

    attribute: str
    key: str = field(default="", kw_only=True)
    """The key in format 2 files. It defaults to `attribute`."""
    format_1_key: str = field(default="", kw_only=True)
    """The key in format 1 files, which FoodQC 0.2.0 and earlier wrote. It defaults to `key`."""
    default: object = field(default_factory=lambda: MISSING, kw_only=True)
    """The value for files that lack the key. Without one, the key is required."""

    @property
    def is_required(self) -> bool:
        return self.default is MISSING

    def get_key(self, format_version: int) -> str:
        """Return the key in files of `format_version`."""
        if format_version == 1 and self.format_1_key:
            return self.format_1_key
        return self.key or self.attribute


type StoredFields = tuple[StoredField, ...]


@dataclass(frozen=True)
class StoredSchema:
    """A class, the tag that identifies it in model files, and its stored fields."""

    tag: str
    stored_class: type
    fields: StoredFields


SCHEMAS_BY_TAG: dict[str, StoredSchema] = {}
SCHEMAS_BY_CLASS: dict[type, StoredSchema] = {}


def register_serializable[C: type](tag: str, setting_names: Sequence[str] = ()) -> Callable[[C], C]:
    """Return a decorator that allows a class in model files under `tag`.

    The class stores `setting_names`, then the `stored_fields` of each of its bases, then its own. A later field replaces
    an earlier one with the same attribute.
    """

    def register_class(stored_class: C) -> C:
        existing_schema = SCHEMAS_BY_TAG.get(tag)
        if existing_schema and existing_schema.stored_class is not stored_class:
            raise ValueError(f"The tag {tag!r} is already registered for {existing_schema.stored_class.__name__}.")
        fields = {name: StoredField(name) for name in setting_names}
        for base in reversed(stored_class.__mro__):
            fields |= {entry.attribute: entry for entry in vars(base).get("stored_fields", ())}
        schema = StoredSchema(tag, stored_class, tuple(fields.values()))
        SCHEMAS_BY_TAG[tag] = schema
        SCHEMAS_BY_CLASS[stored_class] = schema
        return stored_class

    return register_class
