"""A parsed table, with typed access to its columns."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from foodqc.formats import cells
from foodqc.formats.cells import Cell
from foodqc.schema import Schema

UNNAMED_COLUMN_PREFIX = "(column"
"""A column with a blank header is named `(column N)`."""

_PREVIEW_ROW_COUNT = 5
_TYPE_DETECTION_CELL_COUNT = 2000
_QUALIFIED_NUMBER = re.compile(r"[(<>~]?[\d.,]+(\)|-| ?[^\W\d_]{1,2}| \S+)")
_AMBIGUOUS_COMMA_NUMBER = re.compile(r"[^,]*\d,\d{3}")


@dataclass(slots=True)
class Row:
    """One non-empty row."""

    number: int
    """The 1-based row number that a spreadsheet program shows."""
    cells: list[Cell]


class TableOptions(Schema):
    """The user's choices for an ambiguous file. An unset option is detected from the file."""

    sheet: str = ""
    header_row: int | None = None
    decimal: str = ""
    """`.` or `,`."""
    date_order: str = ""
    """`dmy` or `mdy`."""
    encoding: str = ""


@dataclass
class Table:
    """Named columns over rows of equal length. `table_reader.read_table` creates it."""

    name: str
    columns: list[str]
    rows: list[Row]
    header_row: int
    """The row number of the header."""
    options: TableOptions = field(default_factory=TableOptions)
    sheet_name: str = ""
    sheet_names: list[str] = field(default_factory=list)
    """The visible, non-empty sheets of a workbook. Empty for a text file."""
    warnings: list[str] = field(default_factory=list)

    @property
    def preview_rows(self) -> list[Row]:
        """The first rows, with every cell formatted as text."""
        return [
            Row(row.number, [cells.format_cell(cell) for cell in row.cells]) for row in self.rows[:_PREVIEW_ROW_COUNT]
        ]

    def get_cells(self, column: str) -> list[Cell]:
        """Return the cells of `column`, one for each row."""
        column_index = self.columns.index(column)
        return [row.cells[column_index] for row in self.rows]

    def describe_cell(self, row_index: int, column: str) -> str:
        """Return a cell's location for an error message. `row_index` is an index into `rows`."""
        return f"{self.name}, row {self.rows[row_index].number}, column “{column}”"

    def find_column(self, *names: str) -> str | None:
        """Return the column that matches the earliest of `names`, ignoring case and spacing."""
        columns_by_key = {cells.make_name_key(column): column for column in reversed(self.columns)}
        matches = (name if name in self.columns else columns_by_key.get(cells.make_name_key(name)) for name in names)
        return next((column for column in matches if column), None)

    def is_numeric(self, column: str) -> bool:
        """Return whether at least half of the filled cells of `column` resemble numbers.

        Cells such as `12 g` count, so that they are reported as errors and their column is not silently ignored.
        """
        filled_cells = (cell for cell in self.get_cells(column) if not cells.is_missing(cell))
        sample = list(islice(filled_cells, _TYPE_DETECTION_CELL_COUNT))
        numeric_count = sum(cells.is_number(cell) or bool(_QUALIFIED_NUMBER.fullmatch(str(cell))) for cell in sample)
        return numeric_count * 2 >= len(sample) > 0

    def read_texts(self, column: str) -> list[str]:
        """Return `column` as text, with an empty string for a blank."""
        texts = [cells.format_cell(cell) for cell in self.get_cells(column)]
        if all(re.fullmatch(r"\d+[.,]0|", text) for text in texts):
            return [text[:-2] for text in texts]  # Integers that a program saved as 12.0.
        return texts

    def read_numbers(self, column: str, errors: list[str]) -> list[float | None]:
        """Return `column` as numbers. A blank is None, never 0. So is an invalid cell, which is added to `errors`."""
        decimal_mark = self.options.decimal or _detect_decimal_mark(self.get_cells(column)) or self._table_decimal_mark

        def parse_cell(cell: Cell) -> float | None:
            if not decimal_mark and isinstance(cell, str) and _AMBIGUOUS_COMMA_NUMBER.fullmatch(cell):
                raise ValueError(f"“{cell}” could have a decimal or a thousands comma. Choose the decimal mark")
            return cells.parse_number(cell, decimal_mark or ".")

        return self._parse_column(column, parse_cell, errors)

    def read_dates(self, column: str, errors: list[str]) -> list[dt.date | None]:
        """Return `column` as dates. A blank is None. So is an invalid cell, which is added to `errors`."""
        date_order = self.options.date_order
        day_first = date_order == "dmy" if date_order else cells.detect_day_first(self.get_cells(column))
        return self._parse_column(column, lambda cell: cells.parse_date(cell, day_first), errors)

    def _parse_column[T](
        self, column: str, parse_cell: Callable[[Cell], T | None], errors: list[str]
    ) -> list[T | None]:
        """Apply `parse_cell` once to each distinct valid cell."""
        column_cells = self.get_cells(column)
        values_by_cell: dict[Cell, T | None] = {}
        for row_index, cell in enumerate(column_cells):
            try:
                if cell not in values_by_cell:
                    values_by_cell[cell] = parse_cell(cell)
            except ValueError as error:
                errors.append(f"{self.describe_cell(row_index, column)}: {error}.")
        return [values_by_cell.get(cell) for cell in column_cells]

    @cached_property
    def _table_decimal_mark(self) -> str:
        return _detect_decimal_mark(cell for row in self.rows for cell in row.cells)


def _detect_decimal_mark(values: Iterable[Cell]) -> str:
    """Return the decimal mark of the majority of unambiguous numbers, or an empty string if there are none."""
    candidate_sets = (cells.find_decimal_marks(cell) for cell in set(values) if isinstance(cell, str))
    counts = Counter(next(iter(candidates)) for candidates in candidate_sets if len(candidates) == 1)
    return max(".,", key=counts.__getitem__) if counts else ""
