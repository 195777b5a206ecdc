"""Interpreting a table of study data: the role of each column, and one record for each row."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.formats.cells import make_name_key
from foodqc.formats.tables import UNNAMED_COLUMN_PREFIX, Table

ROLE_LABELS = {
    "ignore": "Ignore",
    "image": "Image file",
    "mask": "Mask of class numbers",
    "regions": "Mask of region numbers",
    "sample": "Sample",
    "product": "Product",
    "date": "Date",
    "rater": "Rater",
    "round": "Round or replicate",
    "split": "Split (train, test)",
    "px_per_mm": "Scale in px/mm",
    "score": "Score of the image",
    "reading": "Reading of the sample",
    "attribute": "Attribute name (long layout)",
    "value": "Value (long layout)",
}
MASK_ROLES = ("mask", "regions")
FILE_ROLES = ("image", *MASK_ROLES)
_ATTRIBUTE_ROLES = ("score", "reading")
_REPEATABLE_ROLES = ("ignore", *_ATTRIBUTE_ROLES)
_NON_TEXT_ROLES = ("date", "px_per_mm", "value")
_COLUMN_NAMES_BY_ROLE = {
    "image": ("image", "photo", "file", "filename", "file name", "image file", "image name", "picture"),
    "sample": ("sample", "sample id", "specimen", "lot"),
    "product": ("product", "brand", "treatment"),
    "date": ("date",),
    "rater": ("rater", "expert", "assessor"),
    "round": ("round", "replicate", "rep"),
    "split": ("split",),
    "px_per_mm": ("px_per_mm", "px/mm"),
}


@dataclass
class SheetRecord:
    """The valid, non-blank cells of one row."""

    row_index: int
    """The index into `Table.rows`."""
    texts: dict[str, str] = field(default_factory=dict)
    """By role: image, mask, regions, sample, product, rater, round or split."""
    date: dt.date | None = None
    px_per_mm: float | None = None
    values: dict[str, float] = field(default_factory=dict)
    """By attribute name."""


@dataclass
class StudySheet:
    """A table with its column roles and records."""

    table: Table
    roles: dict[str, str]
    """The role of every column."""
    records: list[SheetRecord]
    attribute_kinds: dict[str, str] = field(default_factory=dict)
    """`score` or `reading`, by attribute name."""
    errors: list[str] = field(default_factory=list)
    """One message for each invalid cell."""

    def describe_cell(self, record: SheetRecord, role_or_attribute: str) -> str:
        """Return the location of the cell that supplied `role_or_attribute` to `record`, for an error message."""
        if role_or_attribute in self.roles:
            return self.table.describe_cell(record.row_index, role_or_attribute)
        columns_by_role = {role: column for column, role in self.roles.items()}
        column = columns_by_role.get(role_or_attribute) or columns_by_role.get("value", role_or_attribute)
        return self.table.describe_cell(record.row_index, column)


def detect_roles(table: Table) -> dict[str, str]:
    """Return a role for every column: by its name if that is recognised, else as an attribute if it is numeric."""
    recognised_roles = {}
    for role, names in _COLUMN_NAMES_BY_ROLE.items():
        if column := table.find_column(*names):
            recognised_roles[column] = role
    for role in MASK_ROLES:
        column = table.find_column(role)
        if column and not table.is_numeric(column):
            recognised_roles[column] = role
    attribute_column = table.find_column("attribute", "measure", "variable")
    value_column = table.find_column("value")
    if attribute_column and value_column:
        recognised_roles |= {attribute_column: "attribute", value_column: "value"}
    attribute_role = "score" if "image" in recognised_roles.values() else "reading"

    def get_default_role(column: str) -> str:
        is_attribute = table.is_numeric(column) and not column.startswith(UNNAMED_COLUMN_PREFIX)
        return attribute_role if is_attribute else "ignore"

    return {column: recognised_roles.get(column) or get_default_role(column) for column in table.columns}


def read_study_sheet(table: Table, selected_roles: Mapping[str, str] | None = None) -> StudySheet:
    """Convert `table` to records. Invalid cells are skipped and listed in the sheet's `errors`.

    `selected_roles` gives roles by column name, and the remaining roles are detected.
    """
    roles = _resolve_roles(table, selected_roles or {})
    _validate_roles(table, roles)
    _validate_attribute_names(table, roles)
    sheet = StudySheet(table, roles, [SheetRecord(row_index) for row_index in range(len(table.rows))])
    columns_by_role = {role: column for column, role in roles.items() if role not in _REPEATABLE_ROLES}
    for role, column in columns_by_role.items():
        if role not in _NON_TEXT_ROLES:
            _read_text_column(sheet, column, role)
    if "date" in columns_by_role:
        for record, date in zip(sheet.records, table.read_dates(columns_by_role["date"], sheet.errors), strict=True):
            record.date = date
    if "px_per_mm" in columns_by_role:
        _read_scale_column(sheet, columns_by_role["px_per_mm"])
    for column, role in roles.items():
        if role in _ATTRIBUTE_ROLES:
            _read_attribute_column(sheet, column, role)
    if "value" in columns_by_role:
        _read_long_layout(sheet, columns_by_role)
    return sheet


def _read_text_column(sheet: StudySheet, column: str, role: str) -> None:
    max_length = limits.PATH_LENGTH if role in FILE_ROLES else limits.NAME_LENGTH
    for record, text in zip(sheet.records, sheet.table.read_texts(column), strict=True):
        if len(text) > max_length:
            location = sheet.table.describe_cell(record.row_index, column)
            raise FoodQCError(f"{location}: longer than {max_length} characters.")
        if text:
            record.texts[role] = text


def _read_scale_column(sheet: StudySheet, column: str) -> None:
    for record, px_per_mm in zip(sheet.records, sheet.table.read_numbers(column, sheet.errors), strict=True):
        if px_per_mm is not None and px_per_mm <= 0:
            location = sheet.table.describe_cell(record.row_index, column)
            sheet.errors.append(f"{location}: a scale must be above zero; got {px_per_mm:g}.")
        else:
            record.px_per_mm = px_per_mm


def _read_attribute_column(sheet: StudySheet, column: str, attribute_kind: str) -> None:
    sheet.attribute_kinds[column] = attribute_kind
    for record, value in zip(sheet.records, sheet.table.read_numbers(column, sheet.errors), strict=True):
        if value is not None:
            record.values[column] = value


def _read_long_layout(sheet: StudySheet, columns_by_role: Mapping[str, str]) -> None:
    """Read rows that each have an attribute name in one column and its value in another."""
    attribute_kind = "score" if "image" in columns_by_role else "reading"
    values = sheet.table.read_numbers(columns_by_role["value"], sheet.errors)
    for record, value in zip(sheet.records, values, strict=True):
        attribute_name = record.texts.pop("attribute", "")
        if value is None:
            continue
        if attribute_name:
            record.values[attribute_name] = value
            sheet.attribute_kinds[attribute_name] = attribute_kind
        else:
            location = sheet.table.describe_cell(record.row_index, columns_by_role["attribute"])
            sheet.errors.append(f"{location}: the attribute is missing.")


def _resolve_roles(table: Table, selected_roles: Mapping[str, str]) -> dict[str, str]:
    """Merge `selected_roles` into the detected ones. A detected column loses a role that the user gave to another."""
    explicit_roles = {}
    for name, role in selected_roles.items():
        if role not in ROLE_LABELS:
            raise FoodQCError(f"“{role}” is not a role for a column. The roles are: {', '.join(ROLE_LABELS)}.")
        if column := table.find_column(name):
            explicit_roles[column] = role
    assigned_roles = set(explicit_roles.values()) - set(_ATTRIBUTE_ROLES)
    roles = {column: "ignore" if role in assigned_roles else role for column, role in detect_roles(table).items()}
    if "image" in assigned_roles:
        roles = {column: "score" if role == "reading" else role for column, role in roles.items()}
    return roles | explicit_roles


def _validate_roles(table: Table, roles: Mapping[str, str]) -> None:
    unique_roles = [role for role in roles.values() if role not in _REPEATABLE_ROLES]
    for role in unique_roles:
        if unique_roles.count(role) > 1:
            raise FoodQCError(f"{table.name}: only one column can be “{ROLE_LABELS[role]}”.")
    if "image" not in unique_roles and "sample" not in unique_roles:
        raise FoodQCError(
            f"{table.name} needs a column named “image” or “sample”. "
            f"Row {table.header_row} has: {', '.join(table.columns[:12])[:200]}."
        )
    if ("attribute" in unique_roles) != ("value" in unique_roles):
        raise FoodQCError(f"{table.name}: the long layout needs both an attribute column and a value column.")
    if "score" in roles.values() and "image" not in unique_roles:
        raise FoodQCError(f"{table.name}: scores belong to images, so it needs an image column.")


def _validate_attribute_names(table: Table, roles: Mapping[str, str]) -> None:
    columns_by_key: dict[str, str] = {}
    for column, role in roles.items():
        if role not in _ATTRIBUTE_ROLES:
            continue
        if len(column) > limits.NAME_LENGTH:
            raise FoodQCError(f"{table.name}: a column name is longer than {limits.NAME_LENGTH} characters.")
        first_column = columns_by_key.setdefault(make_name_key(column), column)
        if first_column != column:
            raise FoodQCError(f"{table.name}: “{first_column}” and “{column}” name the same attribute.")
