"""Interpreting one spreadsheet cell as text, a number, a date or a missing value."""

import datetime as dt
import re
import unicodedata
from collections.abc import Iterable

from dateutil import parser as date_parser

from foodqc import limits

Cell = str | float | dt.date | None
"""None is a blank cell. Workbooks supply typed numbers and dates; text files supply only strings."""

_MISSING_VALUE_MARKERS = {"na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "nd", "n.d.", "-", "–", "—", ".", "?"}
_GROUP_SEPARATORS = " '’"
_NUMBER_PATTERNS_BY_DECIMAL_MARK = {
    decimal_mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{thousands_mark}{_GROUP_SEPARATORS}]\d{{3}})+)(?:[{decimal_mark}]\d*)?"
        rf"|[{decimal_mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for decimal_mark, thousands_mark in [(".", ","), (",", ".")]
}
_SEPARATOR_PATTERNS_BY_DECIMAL_MARK = {decimal_mark: re.compile(rf"[^\deE+{decimal_mark}-]") for decimal_mark in ".,"}
_INVISIBLE_CHARACTERS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_NUMERIC_DATE = re.compile(r"(?P<first>\d{1,2})(?P<separator>[./-])(?P<second>\d{1,2})(?P=separator)(\d{4}|\d{2})\b")
_SERIAL_DATE = re.compile(r"[2-6]\d{4}(\.\d+)?")
_SERIAL_DATE_EPOCH = dt.date(1899, 12, 30)


def clean_text(text: str) -> str:
    """Return `text` in NFC, without control characters or terminal colour codes, and with single spaces."""
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.strip()
    text = _INVISIBLE_CHARACTERS.sub("", unicodedata.normalize("NFC", text))
    return " ".join(text.split())


def make_name_key(name: str) -> str:
    """Return a key that is equal for spellings of one name, such as `Brand A`, `brand_a` and `ＢＲＡＮＤ Ａ`."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def format_cell(cell: Cell) -> str:
    """Return `cell` as text. The float 12.0 becomes `12`, and a blank becomes the empty string."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, dt.date):
        return cell.isoformat()
    return cell or ""


def is_missing(cell: Cell) -> bool:
    """Return whether `cell` is blank or a missing-value marker such as `n/a`."""
    return cell is None or (isinstance(cell, str) and cell.casefold() in _MISSING_VALUE_MARKERS)


def _normalize_number_text(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    return text.removesuffix("%").rstrip()


def _parse_number_text(cell: str, decimal_mark: str) -> float:
    text = _normalize_number_text(cell)
    if _NUMBER_PATTERNS_BY_DECIMAL_MARK[decimal_mark].fullmatch(text):
        return float(_SEPARATOR_PATTERNS_BY_DECIMAL_MARK[decimal_mark].sub("", text).replace(",", "."))
    if is_number(cell):
        raise ValueError(f"“{cell}” does not use “{decimal_mark}” as its decimal mark, as other cells do")
    raise ValueError(f"“{cell}” is not a plain number")


def parse_number(cell: Cell, decimal_mark: str) -> float | None:
    """Return the value of `cell`, or None if it is missing. Raise `ValueError` if it is not a number.

    `decimal_mark` is `.` or `,`.
    """
    if cell is None or is_missing(cell):
        return None
    if isinstance(cell, dt.date):
        raise ValueError(f"expected a number, but the cell contains the date {cell}")
    number = _parse_number_text(cell, decimal_mark) if isinstance(cell, str) else cell
    if not abs(number) < limits.NUMBER:
        raise ValueError(f"{number:g} is too large; the magnitude must be below {limits.NUMBER:g}")
    return number


def find_decimal_marks(text: str) -> set[str]:
    """Return the decimal marks with which `text` is a valid number: none, one or both."""
    text = _normalize_number_text(text)
    return {mark for mark, pattern in _NUMBER_PATTERNS_BY_DECIMAL_MARK.items() if pattern.fullmatch(text)}


def is_number(cell: Cell) -> bool:
    """Return whether `cell` is a number with either decimal mark."""
    return isinstance(cell, float) or (isinstance(cell, str) and bool(find_decimal_marks(cell)))


def detect_day_first(cells: Iterable[Cell]) -> bool | None:
    """Return whether the day precedes the month in a column of dates, or None if every date is ambiguous."""
    for cell in cells:
        match = _NUMERIC_DATE.match(cell) if isinstance(cell, str) else None
        if match is None:
            continue
        if int(match["first"]) > 12 or match["separator"] == ".":
            return True
        if int(match["second"]) > 12:
            return False
    return None


def parse_date(cell: Cell, day_first: bool | None) -> dt.date | None:
    """Return the date in `cell`, or None if it is missing.

    Raise `ValueError` if the date is incomplete, or if it is ambiguous and `day_first` is None.
    """
    if isinstance(cell, dt.date):
        return cell
    if is_missing(cell):
        return None
    text = unicodedata.normalize("NFKC", format_cell(cell))
    text = re.sub(r"[年月년월]\s*", "-", text).rstrip("日일")
    if _SERIAL_DATE.fullmatch(text):
        return _SERIAL_DATE_EPOCH + dt.timedelta(days=int(float(text)))
    numeric_match = _NUMERIC_DATE.match(text)
    if numeric_match and day_first is None and int(numeric_match["first"]) != int(numeric_match["second"]):
        raise ValueError(f"“{cell}” could be day/month or month/day. Choose the date order, or write 2027-01-31")
    try:
        # The two defaults give different results exactly when the text omits the year, month or day.
        dates = {
            date_parser.parse(text, default=default, dayfirst=bool(numeric_match and day_first), ignoretz=True).date()
            for default in (dt.datetime(2000, 1, 1), dt.datetime(2004, 3, 3))
        }
    except (ValueError, OverflowError):
        dates = set()
    if len(dates) != 1:
        raise ValueError(f"“{cell}” is not a date. Write it as 2027-01-31")
    return dates.pop()
