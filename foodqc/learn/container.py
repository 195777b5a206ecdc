"""The format of model files and checkpoints: safetensors, with arrays in the body and all else as JSON in the header.

Decoding instantiates only the classes in `stored_schema`, and runs no code from the file. An instance is written as
`{"$class": tag, "state": {key: value}}`, and an array as `{"$array": tensor name}`.

Format 2 uses the keys that each class declares. Format 1 used the attribute names of FoodQC 0.2.0, and is upgraded in
memory on decoding.
"""

import json

import numpy as np
import safetensors
import safetensors.numpy

from foodqc.errors import FoodQCError
from foodqc.learn.stored_schema import SCHEMAS_BY_CLASS, SCHEMAS_BY_TAG

FORMAT_VERSION = 2
_METADATA_KEY = "foodqc"
_HEADER_LENGTH_BYTES = 8


class InvalidModelFileError(FoodQCError):
    """The bytes are not a model file that this release can read."""

    def __init__(self, reason: str = "") -> None:
        super().__init__(f"This is not a FoodQC model file, or it is damaged{f': {reason}' if reason else ''}.")


def _encode_instance(instance: object) -> dict[str, object]:
    """Return the tag and stored fields of `instance`. Attributes that begin with an underscore are not stored."""
    class_name = type(instance).__name__
    schema = SCHEMAS_BY_CLASS.get(type(instance))
    if schema is None:
        raise TypeError(f"{class_name} is not registered with `register_serializable`.")
    attributes = {name for name in vars(instance) if not name.startswith("_")}
    declared_attributes = {field.attribute for field in schema.fields}
    if attributes - declared_attributes:
        raise TypeError(f"{class_name}.stored_fields does not declare {sorted(attributes - declared_attributes)}.")
    state = {field.get_key(FORMAT_VERSION): getattr(instance, field.attribute) for field in schema.fields}
    return {"$class": schema.tag, "state": state}


def _decode_instance(tag: str, state: dict[str, object], format_version: int) -> object:
    """Return an instance of the class registered as `tag`, without calling its constructor."""
    schema = SCHEMAS_BY_TAG.get(tag)
    if schema is None:
        raise InvalidModelFileError(f"the class {tag!r:.60} is unknown")
    fields_by_key = {field.get_key(format_version): field for field in schema.fields}
    unknown_keys = state.keys() - fields_by_key.keys()
    if unknown_keys:
        raise InvalidModelFileError(f"the class {tag!r} has no field {min(unknown_keys)!r:.60}")
    instance: object = object.__new__(schema.stored_class)
    for key, field in fields_by_key.items():
        if key not in state and field.is_required:
            raise InvalidModelFileError(f"the field {key!r} of the class {tag!r} is missing")
        vars(instance)[field.attribute] = state.get(key, field.default)
    return instance


def encode_container(value: object) -> bytes:
    """Return the file for `value`, which may nest JSON values, arrays and instances of registered classes."""
    arrays: dict[str, np.ndarray] = {}

    def encode_value(nested_value: object) -> object:
        if isinstance(nested_value, np.ndarray):
            name = str(len(arrays))
            arrays[name] = np.array(nested_value, order="C")
            return {"$array": name}
        if isinstance(nested_value, np.generic):
            return nested_value.item()
        return _encode_instance(nested_value)

    manifest = json.dumps({"format": FORMAT_VERSION, "model": value}, default=encode_value)
    return safetensors.numpy.save(arrays, metadata={_METADATA_KEY: manifest})


def _read_manifest_text(data: bytes) -> str:
    header_end = _HEADER_LENGTH_BYTES + int.from_bytes(data[:_HEADER_LENGTH_BYTES], "little")
    return json.loads(data[_HEADER_LENGTH_BYTES:header_end])["__metadata__"][_METADATA_KEY]


def decode_container(data: bytes) -> object:
    """Return the value in a file of any format version, or raise `FoodQCError`.

    The modules of its classes must have been imported. Tuples come back as lists.
    """

    def decode_object(entry: dict) -> object:
        if "$array" in entry:
            return arrays[entry["$array"]]
        if "$class" in entry:
            return _decode_instance(entry["$class"], dict(entry["state"]), format_version)
        return entry

    try:
        arrays = safetensors.numpy.load(data)
        manifest_text = _read_manifest_text(data)
        format_version = json.loads(manifest_text)["format"]
        if format_version > FORMAT_VERSION:
            raise FoodQCError(
                f"This model was saved by a newer FoodQC, in format {format_version}. Upgrade to open it."
            )
        return json.loads(manifest_text, object_hook=decode_object)["model"]
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, RecursionError):
        raise InvalidModelFileError from None
