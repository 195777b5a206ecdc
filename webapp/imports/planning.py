"""Classifying the files of an import as images, tables and annotations. The preview and the import both use this."""

import posixpath
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from foodqc.errors import FoodQCError
from foodqc.formats.annotations import masks
from foodqc.formats.annotations.common import ParsedAnnotation
from foodqc.formats.annotations.reading import read_annotations
from foodqc.formats.bundle import Bundle
from foodqc.formats.study_sheets import FILE_ROLES, MASK_ROLES, StudySheet, read_study_sheet
from foodqc.formats.table_reader import read_table
from foodqc.formats.tables import Table
from foodqc.io.files import File
from webapp.imports.schemas import ImportOptions, TableImportOptions

_DOCUMENTATION_SUFFIXES = (".md", ".pdf", ".doc", ".docx", ".rtf", ".html")
_DOCUMENTATION_PREFIXES = ("readme", "license", "licence")


@dataclass
class PlannedTable:
    """A table file, parsed as far as it is valid. `sheet` is None exactly when `error` is set."""

    file: File
    table: Table | None = None
    sheet: StudySheet | None = None
    error: str = ""
    files_by_reference: dict[str, File] = field(default_factory=dict)
    """The files of this import that the table's image and mask columns refer to."""

    def get_referenced_files(self, role: str) -> set[File]:
        """Return the files that the column with `role` refers to."""
        references = {record.texts.get(role) for record in self.sheet.records} if self.sheet else set()
        return {file for reference, file in self.files_by_reference.items() if reference in references}


class PlannedAnnotation(NamedTuple):
    """An annotation with its image."""

    annotation: ParsedAnnotation
    image_file: File | None
    """None if the image is not in this import, so that it must be looked up in the study."""


@dataclass
class ImportPlan:
    """The files of an import, by type."""

    images: list[File] = field(default_factory=list)
    tables: list[PlannedTable] = field(default_factory=list)
    annotations: list[PlannedAnnotation] = field(default_factory=list)
    format_counts: Counter[str] = field(default_factory=Counter)
    """The number of annotation files, by format name."""
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def has_content(self) -> bool:
        return bool(self.images or self.tables or self.annotations)


def plan_import(bundle: Bundle, options: ImportOptions) -> ImportPlan:
    """Classify and parse the files of `bundle`, without reading the database or decoding images.

    Masks are removed from `bundle`, and images that other files embed or refer to are added to it.
    """
    documents = [file for file in bundle.files if _is_documentation(file)] if len(bundle.files) > 1 else []
    data_files = [file for file in bundle.files if not file.is_image and file not in documents]
    scan = read_annotations(data_files)
    plan = ImportPlan(
        format_counts=Counter(filter(None, scan.formats.values())),
        errors=bundle.errors + scan.errors,
        warnings=[f"{file.path} is a document, and was skipped." for file in documents],
    )
    for file in data_files:
        if file in scan.formats:
            continue
        if file.is_table:
            plan.tables.append(_plan_table(file, options.get_table_options(file.path), bundle))
        else:
            plan.errors.append(f"{file.path} is not a photo, a table, an annotation file or a ZIP of them.")
    for planned_table in plan.tables:
        _plan_table_masks(planned_table, plan)
    mask_annotations = _extract_masks(bundle, plan)
    for annotation in scan.annotations + mask_annotations:
        try:
            plan.annotations.append(PlannedAnnotation(annotation, bundle.find_annotated_image(annotation)))
        except FoodQCError as error:
            plan.errors.append(f"{annotation.source.path}: {error}")
    plan.images = [file for file in bundle.files if file.is_image]
    return plan


def _is_documentation(file: File) -> bool:
    has_documentation_name = posixpath.basename(file.path).lower().startswith(_DOCUMENTATION_PREFIXES)
    return file.suffix in _DOCUMENTATION_SUFFIXES or (has_documentation_name and not file.is_image)


def _plan_table(file: File, options: TableImportOptions, bundle: Bundle) -> PlannedTable:
    planned_table = PlannedTable(file)
    try:
        planned_table.table = read_table(file, options)
        planned_table.sheet = read_study_sheet(planned_table.table, options.columns)
    except FoodQCError as error:
        planned_table.error = str(error)
        return planned_table
    references = (
        record.texts[role] for record in planned_table.sheet.records for role in FILE_ROLES if role in record.texts
    )
    for reference in dict.fromkeys(references):
        with suppress(FoodQCError):  # A missing or ambiguous reference is reported later, with its row.
            if referenced_file := bundle.find_image(reference, file):
                planned_table.files_by_reference[reference] = referenced_file
    return planned_table


def _plan_table_masks(planned_table: PlannedTable, plan: ImportPlan) -> None:
    """Add an annotation to `plan` for each distinct combination of image and masks in the table."""
    sheet = planned_table.sheet
    if sheet is None:
        return
    files = planned_table.files_by_reference
    distinct_records = {tuple(map(record.texts.get, FILE_ROLES)): record for record in sheet.records}
    for record in distinct_records.values():
        mask_references = {role: record.texts[role] for role in MASK_ROLES if role in record.texts}
        unresolved_role = next((role for role, reference in mask_references.items() if reference not in files), None)
        image_reference = record.texts.get("image")
        if unresolved_role:
            location = sheet.describe_cell(record, unresolved_role)
            plan.errors.append(f"{location}: “{record.texts[unresolved_role]}” matches no single file in this import.")
        elif mask_references and image_reference:
            mask_files = {role: files[reference] for role, reference in mask_references.items()}
            class_file = mask_files.get("mask") or mask_files["regions"]
            annotation = masks.read_mask(class_file, image_reference, mask_files.get("regions"))
            plan.annotations.append(PlannedAnnotation(annotation, files.get(image_reference)))


def _extract_masks(bundle: Bundle, plan: ImportPlan) -> list[ParsedAnnotation]:
    """Remove all masks from `bundle`, and return annotations for those that only their path marks as masks.

    A file in a table's image column is never removed.
    """
    table_images = {file for table in plan.tables for file in table.get_referenced_files("image")}
    table_masks = {file for table in plan.tables for role in MASK_ROLES for file in table.get_referenced_files(role)}
    annotations = []
    for file in bundle.files:
        image_reference = masks.get_image_reference(file)
        if image_reference and file not in table_images and file not in table_masks:
            annotations.append(masks.read_mask(file, image_reference))
    mask_files = (table_masks - table_images) | {annotation.source for annotation in annotations}
    plan.format_counts += Counter({"PNG mask": len(mask_files)})
    bundle.remove_files(mask_files)
    return annotations
