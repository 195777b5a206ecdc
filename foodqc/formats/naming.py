"""Extracting product and sample names from image paths."""

import posixpath
import re

from pydantic import ConfigDict

from foodqc.errors import FoodQCError
from foodqc.formats.cells import clean_text
from foodqc.schema import Schema

PATTERN_PRESETS = {
    "": "Do not use names",
    "{product}/{sample}/*": "Folders: product / sample / photo",
    "{product}/{sample}": "A folder per product; each photo is its own sample",
    "{product}/{sample}_*": "A folder per product; files named sample_anything",
    "{sample}/*": "A folder per sample",
    "{product}_{sample}_*": "Files named product_sample_anything",
    "{product}_{sample}": "Files named product_sample",
}
_WILDCARD = "*"


class SampleNames(Schema):
    """The product and sample of an image. An empty name is unspecified."""

    model_config = ConfigDict(frozen=True)

    product: str = ""
    sample: str = ""


class _ComponentPattern:
    """The pattern of one path component: placeholders, with a literal before, between and after them."""

    def __init__(self, pattern: str) -> None:
        tokens = re.split(r"(\{\w*\}|\*)", pattern)
        self.placeholders = tokens[1::2]
        self.prefix = tokens[0]
        self.separators = tokens[2:-1:2]
        self.suffix = tokens[-1]

    def match_component(self, component: str) -> dict[str, str] | None:
        """Return the text of each named field, or None if `component` lacks the prefix or suffix."""
        if not (component.startswith(self.prefix) and component.endswith(self.suffix)):
            return None
        remainder = component[len(self.prefix) : len(component) - len(self.suffix)]
        values = []
        for separator in self.separators:
            value, _, remainder = remainder.partition(separator)
            values.append(value)
        values.append(remainder)
        return {
            placeholder.strip("{}"): clean_text(value)
            for placeholder, value in zip(self.placeholders, values, strict=False)
            if placeholder != _WILDCARD
        }


class NamingPattern:
    """A pattern such as `{product}/{sample}_*`, matched against the end of a path without its extension.

    Each field extends to the next literal text, and `*` matches anything. The empty pattern matches every path.
    """

    def __init__(self, pattern: str) -> None:
        """Raise `FoodQCError` if `pattern` is invalid."""
        self._components = [_ComponentPattern(component) for component in pattern.split("/")] if pattern else []
        if pattern and not self._is_valid():
            raise FoodQCError(
                f"“{pattern}” is not a naming pattern. Use {{product}} and {{sample}} at most once each, "
                "with a separator between them, and * for anything else."
            )

    def _is_valid(self) -> bool:
        placeholders = [placeholder for component in self._components for placeholder in component.placeholders]
        fields = sorted(placeholder for placeholder in placeholders if placeholder != _WILDCARD)
        has_separators = all(all(component.separators) for component in self._components)
        return has_separators and fields in (["{product}"], ["{sample}"], ["{product}", "{sample}"])

    def match_path(self, path: str) -> SampleNames | None:
        """Return the names in `path`, or None if it does not match or a field is empty."""
        path_components = posixpath.splitext(path)[0].split("/")
        if len(path_components) < len(self._components):
            return None
        names: dict[str, str] = {}
        for pattern, component in zip(reversed(self._components), reversed(path_components), strict=False):
            fields = pattern.match_component(component)
            if fields is None:
                return None
            names |= fields
        return SampleNames(**names) if all(names.values()) else None
