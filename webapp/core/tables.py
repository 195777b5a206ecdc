"""Tables that are defined once, and then rendered on a page or downloaded as CSV or XLSX."""

import datetime as dt
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import SupportsFloat

from webapp.core.formatting import format_p_value

type CellValue = str | int | float | bool | dt.date | dt.datetime | None


@dataclass(frozen=True)
class Cell:
    """A value with its presentation on a page. Downloads contain only `value`."""

    value: CellValue
    url: str = ""
    text: str | None = None
    """Displayed in place of the formatted value."""
    badge_colour: str = ""
    """The name of a Tabler colour. If set, the cell is displayed as a badge."""
    wrap: bool = False


type TableRow = Sequence[CellValue | Cell]


@dataclass
class Table:
    """`name` identifies the table in download URLs and is the stem of the file. `rows` may be a one-pass iterator."""

    name: str
    columns: Sequence[str]
    rows: Iterable[TableRow]
    note: str = ""

    def iter_values(self) -> Iterator[Sequence[CellValue]]:
        """Yield the header, and then each row's values without their presentation."""
        yield self.columns
        for row in self.rows:
            yield [cell.value if isinstance(cell, Cell) else cell for cell in row]


def to_optional_float(value: SupportsFloat | None) -> float | None:
    """Convert `value`, such as a NumPy scalar, to a Python float, and NaN to None."""
    return None if value is None or math.isnan(value) else float(value)


def build_p_value_cell(p_value: float | None) -> Cell:
    """Return a cell that displays `p_value` rounded, and downloads it in full."""
    return Cell(to_optional_float(p_value), text=format_p_value(p_value))
