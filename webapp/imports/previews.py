"""The data that the review page shows before an import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from foodqc.errors import FoodQCError
from foodqc.formats.naming import NamingPattern, SampleNames
from foodqc.formats.study_sheets import ROLE_LABELS, detect_roles
from foodqc.formats.tables import Table, TableOptions
from foodqc.io.files import File
from webapp.imports import serializers
from webapp.imports.planning import PlannedTable
from webapp.imports.schemas import TableImportOptions

_NAMING_EXAMPLE_COUNT = 6


@dataclass
class TablePreview:
    """The context of `imports/table.html`: one table's options, column roles, first rows and errors."""

    encoding_labels: ClassVar[Mapping[str, str]] = serializers.ENCODING_LABELS
    decimal_mark_labels: ClassVar[Mapping[str, str]] = serializers.DECIMAL_MARK_LABELS
    date_order_labels: ClassVar[Mapping[str, str]] = serializers.DATE_ORDER_LABELS

    index: int
    """The table's position in the form, which prefixes its field names."""
    file: File
    options: TableOptions
    role_labels: Mapping[str, str]
    table: Table | None = None
    column_roles: Mapping[str, str] = field(default_factory=dict)
    error: str = ""
    """Why the whole table cannot be imported."""
    cell_errors: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @property
    def column_role_pairs(self) -> list[tuple[str, str]]:
        """For templates, in which `column_roles.items` would resolve to a column named `items`."""
        return list(self.column_roles.items())


@dataclass
class NamingPreview:
    """The effect of a naming pattern on the images of an import."""

    examples: Sequence[tuple[str, SampleNames | None]] = ()
    """Evenly spaced image paths, each with its names or None if it does not match."""
    product_count: int = 0
    sample_count: int = 0
    unmatched_count: int = 0
    error: str = ""


def build_table_preview(index: int, planned_table: PlannedTable, options: TableImportOptions) -> TablePreview:
    """Return the preview of a study table. If its roles are invalid, they are shown so that the user can correct them."""
    table = planned_table.table
    preview = TablePreview(index, planned_table.file, options, ROLE_LABELS, table, error=planned_table.error)
    if table is None:
        return preview
    preview.warnings = table.warnings
    if planned_table.sheet:
        preview.column_roles = planned_table.sheet.roles
        preview.cell_errors = planned_table.sheet.errors
    else:
        detected_roles = detect_roles(table)
        preview.column_roles = {column: options.columns.get(column, role) for column, role in detected_roles.items()}
    return preview


def build_naming_preview(images: Sequence[File], pattern_text: str) -> NamingPreview:
    """Apply the naming pattern `pattern_text` to the paths of `images`."""
    try:
        pattern = NamingPattern(pattern_text)
    except FoodQCError as error:
        return NamingPreview(error=str(error))
    matches = [(image.path, pattern.match_path(image.path)) for image in images]
    distinct_names = {names for _, names in matches if names}
    step = max(1, len(matches) // _NAMING_EXAMPLE_COUNT)
    return NamingPreview(
        examples=matches[::step][:_NAMING_EXAMPLE_COUNT],
        product_count=len({names.product for names in distinct_names if names.product}),
        sample_count=sum(bool(names.sample) for names in distinct_names),
        unmatched_count=sum(names is None for _, names in matches),
    )
