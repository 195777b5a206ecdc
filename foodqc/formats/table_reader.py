"""Reading CSV, TSV and workbook files, including those with titles, unit rows and totals."""

import csv
import datetime as dt
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import chardet
import python_calamine

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.formats import cells
from foodqc.formats.cells import Cell
from foodqc.formats.tables import UNNAMED_COLUMN_PREFIX, Row, Table, TableOptions
from foodqc.io.files import WORKBOOK_SUFFIXES, File

_SUMMARY_LABEL = re.compile(r"(grand )?(totals?|sum|mean|average)\s*:?", re.IGNORECASE)
_DELIMITERS = "\t;|,"
"""In order of preference on a tie. The comma is last because it is also a decimal mark."""
_HEADER_SEARCH_ROW_COUNT = 40


@dataclass
class _Worksheet:
    name: str
    all_sheet_names: list[str]
    rows: Iterable[Sequence[object]]


def read_table(file: File, options: TableOptions | None = None) -> Table:
    """Parse `file`, detecting whichever of sheet, encoding and header row `options` leaves unset."""
    options = options or TableOptions()
    data = file.read(limits.TABLE_BYTES)
    if file.suffix in WORKBOOK_SUFFIXES:
        worksheet = _read_worksheet(file.path, data, options.sheet)
    else:
        worksheet = _Worksheet("", [], _read_delimited_text(file.path, data, options.encoding))
    table = _build_table(file.path, _collect_rows(file.path, worksheet.rows), options)
    _drop_summary_rows(table)
    _drop_unit_row(table)
    table.sheet_name = worksheet.name
    table.sheet_names = worksheet.all_sheet_names
    if len(table.sheet_names) > 1 and not options.sheet:
        table.warnings.append(f"{file.path} has several sheets, and “{worksheet.name}” was read.")
    return table


def _load_visible_sheets(path: str, data: bytes) -> dict[str, python_calamine.CalamineSheet]:
    """Return the visible, non-empty sheets by name."""
    if data.startswith(b"PK"):
        max_unpacked_bytes = 16 * limits.TABLE_BYTES
        unpacked_bytes = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked_bytes > max_unpacked_bytes:
            raise FoodQCError(f"{path} unpacks to more than {max_unpacked_bytes // limits.MB} MB.")
    workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {
        metadata.name: workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
        for metadata in workbook.sheets_metadata
        if metadata.visible == python_calamine.SheetVisibleEnum.Visible
    }
    return {name: sheet for name, sheet in sheets.items() if sheet.height}


def _read_worksheet(path: str, data: bytes, requested_name: str) -> _Worksheet:
    """Read the sheet `requested_name`, or by default the largest."""
    try:
        sheets = _load_visible_sheets(path, data)
    except (python_calamine.CalamineError, zipfile.BadZipFile):
        raise FoodQCError(f"{path} is not a readable workbook. It may be damaged or have a password.") from None
    if requested_name and requested_name not in sheets:
        raise FoodQCError(f"{path} has no sheet “{requested_name}”. It has: {', '.join(sheets)}.")
    if not sheets:
        raise FoodQCError(f"{path} is empty.")
    sheet_name = requested_name or max(sheets, key=lambda name: sheets[name].height * min(sheets[name].width, 3))
    return _Worksheet(sheet_name, list(sheets), sheets[sheet_name].to_python(skip_empty_area=False))


def _split_rows(text: str, delimiter: str) -> Iterator[list[str]]:
    # This takes a quarter of the memory of `io.StringIO`.
    lines = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _detect_delimiter(text: str) -> str:
    """Return the delimiter that splits the most leading rows into one and the same number of cells."""

    def count_consistent_rows(delimiter: str) -> int:
        leading_rows = islice(_split_rows(text[:100_000], delimiter), 60)
        counts_by_width = Counter(len(row) for row in leading_rows if len(row) > 1)
        return max(counts_by_width.values(), default=0)

    return max(_DELIMITERS, key=count_consistent_rows)


def _read_delimited_text(path: str, data: bytes, encoding: str) -> Iterator[list[str]]:
    try:
        text = data.decode(encoding or chardet.detect(data, max_bytes=len(data) or 1)["encoding"] or "utf-8")
    except (UnicodeError, LookupError):
        raise FoodQCError(f"{path} is not text in a known encoding. Save it as CSV UTF-8.") from None
    try:
        yield from _split_rows(text, _detect_delimiter(text))
    except csv.Error:
        raise FoodQCError(f"{path} is not a table, or has a quotation mark that is never closed.") from None


def _convert_cell(value: object) -> Cell:
    if isinstance(value, str):
        return cells.clean_text(value) or None
    if isinstance(value, dt.datetime):
        return value.date()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    return value if isinstance(value, dt.date) else str(value)


def _collect_rows(path: str, raw_rows: Iterable[Sequence[object]]) -> list[Row]:
    """Return the non-empty rows without trailing blanks. Markdown fences and Excel's `sep=` line are skipped."""
    rows = []
    for row_number, raw_row in enumerate(raw_rows, start=1):
        row_cells = [_convert_cell(value) for value in raw_row]
        while row_cells and row_cells[-1] is None:
            row_cells.pop()
        if len(row_cells) > limits.TABLE_COLUMNS:
            raise FoodQCError(f"{path}, row {row_number}: more than the limit of {limits.TABLE_COLUMNS} columns.")
        is_directive = len(row_cells) == 1 and str(row_cells[0]).startswith(("```", "sep="))
        if row_cells and not is_directive:
            rows.append(Row(row_number, row_cells))
        if len(rows) > limits.TABLE_ROWS:
            raise FoodQCError(f"{path} has more than the limit of {limits.TABLE_ROWS:,} rows.")
    if not rows:
        raise FoodQCError(f"{path} is empty.")
    return rows


def _detect_header_index(rows: list[Row]) -> int:
    """Return the index of the first row of text that is about as wide as the data. Titles and metadata are narrower."""
    leading_rows = rows[:_HEADER_SEARCH_ROW_COUNT]
    text_counts = [
        len({cell for cell in row.cells if isinstance(cell, str) and not cells.is_number(cell)}) for row in leading_rows
    ]
    filled_counts = [sum(cell is not None for cell in row.cells) for row in leading_rows]
    typical_count = sorted(filled_counts)[len(filled_counts) * 2 // 3]
    min_filled_count = min(typical_count, 0.8 * max(filled_counts))
    wide_indices = [index for index, count in enumerate(filled_counts) if count >= min_filled_count]
    first_wide_index = wide_indices[0]
    if first_wide_index and not text_counts[first_wide_index]:
        return first_wide_index - 1  # A row of only numbers is data, however narrow the preceding row is.
    data_indices = (index for index in wide_indices[1:] if text_counts[index] * 2 <= filled_counts[index])
    first_data_index = next(data_indices, first_wide_index + 1)
    candidates = (index for index in wide_indices if index < first_data_index)
    return max(candidates, key=lambda index: (text_counts[index], -index))


def _find_header_index(path: str, rows: list[Row], header_row: int | None) -> int:
    if not header_row:
        return _detect_header_index(rows)
    for index, row in enumerate(rows):
        if row.number == header_row:
            return index
    raise FoodQCError(f"{path}: row {header_row} is empty, so it cannot be the header.")


def _reject_surplus_numbers(path: str, header: Row, data_rows: list[Row]) -> None:
    """Reject a row with numbers beyond the last header cell, since its values may have shifted columns."""
    header_width = len(header.cells)
    for row in data_rows:
        if len(row.cells) > header_width and all(cells.is_number(cell) for cell in row.cells[header_width:]):
            raise FoodQCError(
                f"{path}, row {row.number}: there are {len(row.cells)} cells under {header_width} column names. "
                "Is a name missing, or is a decimal comma splitting a number?"
            )


def _build_table(path: str, rows: list[Row], options: TableOptions) -> Table:
    """Split `rows` at the header, pad them to equal length and drop empty columns."""
    header_index = _find_header_index(path, rows, options.header_row)
    header = rows[header_index]
    data_rows = rows[header_index + 1 :]
    if not data_rows:
        raise FoodQCError(f"{path} has a header and no rows of data.")
    _reject_surplus_numbers(path, header, data_rows)
    width = max(len(row.cells) for row in rows[header_index:])
    for row in rows[header_index:]:
        if len(row.cells) < width:
            row.cells.extend([None] * (width - len(row.cells)))
    used_indices = [
        index
        for index in range(width)
        if header.cells[index] is not None or any(row.cells[index] is not None for row in data_rows)
    ]
    columns = [
        cells.format_cell(header.cells[index]) or f"{UNNAMED_COLUMN_PREFIX} {index + 1})" for index in used_indices
    ]
    duplicates = [column for column, count in Counter(columns).items() if count > 1]
    if duplicates:
        raise FoodQCError(f"{path}, row {header.number}: two columns are named “{duplicates[0]}”.")
    if len(used_indices) < width:
        data_rows = [Row(row.number, [row.cells[index] for index in used_indices]) for row in data_rows]
    return Table(path, columns, data_rows, header.number, options)


def _is_summary_row(row: Row) -> bool:
    first_text = next(str(cell) for cell in row.cells if cell is not None)
    return bool(_SUMMARY_LABEL.fullmatch(first_text))


def _drop_summary_rows(table: Table) -> None:
    """Remove totals and means below the data, with a warning for each."""
    while len(table.rows) > 1 and _is_summary_row(table.rows[-1]):
        row = table.rows.pop()
        table.warnings.append(f"{table.name}, row {row.number} is a summary and was skipped.")


def _drop_unit_row(table: Table) -> None:
    """Remove a row of units below the header, with a warning."""
    if len(table.rows) <= 2:
        return
    first_row = table.rows[0]
    following_rows = table.rows[1:4]
    units = [
        cell
        for index, cell in enumerate(first_row.cells)
        if not cells.is_missing(cell) and any(cells.is_number(row.cells[index]) for row in following_rows)
    ]
    # A row with an identifier and a single non-numeric cell is more likely to be data with one invalid value.
    may_be_unit_row = first_row.cells[0] is None or len(units) > 1
    has_numbers = any(re.match(r"[(<>~+-]?\d", str(unit)) for unit in units)
    if units and may_be_unit_row and not has_numbers:
        del table.rows[0]
        table.warnings.append(f"{table.name}, row {first_row.number} contains units and was skipped.")
