"""Writing CSV and XLSX files. Text from users is never written as a formula."""

import csv
import datetime as dt
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, Self

Rows = Iterable[Sequence[object]]

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_MAX_SHEET_NAME_LENGTH = 31


def _format_csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    if isinstance(value, str) and value.startswith(_FORMULA_PREFIXES):
        return "'" + value
    return value


def write_csv(stream: IO[str], rows: Rows) -> None:
    """Write `rows` to `stream`. Floats have 10 significant digits, and NaN and None are blank."""
    csv.writer(stream, lineterminator="\n").writerows([_format_csv_cell(value) for value in row] for row in rows)


def encode_csv(rows: Rows) -> bytes:
    """Return `rows` as UTF-8 CSV with a byte-order mark, which Excel needs to detect the encoding."""
    stream = io.StringIO()
    write_csv(stream, rows)
    return stream.getvalue().encode("utf-8-sig")


def _is_blank(value: object) -> bool:
    """Return whether `value` is None, NaN or infinite, none of which a worksheet can store."""
    return value is None or value != value or value in (math.inf, -math.inf)


class WorkbookWriter:
    """Writes an XLSX file row by row in constant memory. `output` contains the file after the `with` block."""

    def __enter__(self) -> Self:
        import xlsxwriter

        self.output = io.BytesIO()
        options = {
            "constant_memory": True,
            "strings_to_formulas": False,
            "strings_to_urls": False,
            "remove_timezone": True,
        }
        self._workbook = xlsxwriter.Workbook(self.output, options)
        self._bold_format = self._workbook.add_format({"bold": True})
        self._formats_by_type: dict[type, object] = {
            dt.date: self._workbook.add_format({"num_format": "yyyy-mm-dd"}),
            dt.datetime: self._workbook.add_format({"num_format": "yyyy-mm-dd hh:mm"}),
        }
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._workbook.close()

    def start_sheet(self, name: str, *, numbered: bool) -> None:
        """Add a worksheet as `sheet`. `numbered` prefixes its position, which keeps truncated names unique."""
        if numbered:
            name = f"{len(self._workbook.worksheets()) + 1} {name}"
        self.sheet = self._workbook.add_worksheet(re.sub(r"[\[\]:*?/\\']", " ", name)[:_MAX_SHEET_NAME_LENGTH])
        self.sheet.set_column(first_col=0, last_col=50, width=16)
        self.row_index = 0

    def write_rows(self, rows: Rows, *, bold_first_row: bool = False) -> None:
        """Write `rows` to the current sheet from `row_index`, and advance it."""
        for index, row in enumerate(rows):
            text_format = self._bold_format if bold_first_row and index == 0 else None
            for column_index, value in enumerate(row):
                if isinstance(value, str):
                    self.sheet.write_string(self.row_index, column_index, value, text_format)
                elif not _is_blank(value):
                    self.sheet.write(self.row_index, column_index, value, self._formats_by_type.get(type(value)))
            self.row_index += 1


def encode_xlsx(rows_by_sheet: Mapping[str, Rows]) -> bytes:
    """Return a workbook with one sheet for each item. The first row of each sheet is its header."""
    with WorkbookWriter() as writer:
        for name, rows in rows_by_sheet.items():
            writer.start_sheet(name, numbered=len(rows_by_sheet) > 1)
            writer.sheet.freeze_panes(1, 0)
            writer.write_rows(rows, bold_first_row=True)
    return writer.output.getvalue()
