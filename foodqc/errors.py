"""Exceptions for expected failures."""

from collections.abc import Collection


class FoodQCError(Exception):
    """An expected failure. Its message is written for the user and is displayed unchanged."""


class InvalidFileError(FoodQCError):
    """One file cannot be used. The other files of its batch are still processed."""


def validate_choice(parameter: str, value: str, choices: Collection[str]) -> None:
    """Raise `FoodQCError` if `value`, the argument for `parameter`, is not one of `choices`."""
    if value not in choices:
        raise FoodQCError(f"`{parameter}` must be one of {', '.join(choices)}; got “{value}”.")
