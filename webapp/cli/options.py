"""Arguments, options and parameter types that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, SupportsFloat, TypedDict

import click

from foodqc.errors import FoodQCError

paths_argument = click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))


class PositiveFloat(click.ParamType):
    """A number from 0.001 to 1,000,000. Unlike `click.FloatRange`, it rejects NaN."""

    name = "number"

    def convert(self, value: SupportsFloat, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = click.FLOAT.convert(value, param, ctx)
        if not 1e-3 <= number <= 1e6:
            self.fail(f"{value} is not between 0.001 and 1,000,000.")
        return number


class TableOptionValues(TypedDict):
    """The keyword arguments that `add_table_options` passes to a command."""

    sheet: str
    header_row: int | None
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy"] | None
    encoding: str


def add_table_options[F: Callable[..., None]](command: F) -> F:
    """Add the options that control how `command` reads a table."""
    for add_option in (
        click.option("--sheet", default="", help="The workbook's sheet. [default: the largest]"),
        click.option("--header-row", type=click.IntRange(1), help="The row that holds the column names."),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal separator, if it is ambiguous."),
        click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="The date order, if it is ambiguous."),
        click.option("--encoding", default="", help="The text encoding, if it is detected wrongly."),
    ):
        command = add_option(command)
    return command


def parse_key_value_pairs(texts: Iterable[str], example: str) -> dict[str, str]:
    """Split each of `texts` at its last "=". The error for a text without one shows `example`."""
    pairs = {}
    for text in texts:
        key, separator, value = text.rpartition("=")
        if not separator:
            raise FoodQCError(f"“{text}” should look like {example}.")
        pairs[key.strip()] = value.strip()
    return pairs
