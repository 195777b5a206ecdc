"""Importing the rows of a table. Importing the same table again changes nothing."""

import posixpath
from collections import Counter
from collections.abc import Hashable

from django.db import transaction

from foodqc.errors import FoodQCError
from foodqc.formats.cells import make_name_key
from foodqc.formats.study_sheets import SheetRecord, StudySheet
from foodqc.io.files import File
from webapp.imports.planning import PlannedTable
from webapp.imports.report import ImportReport
from webapp.imports.selectors import ImageLookup
from webapp.jobs.runner import JobContext
from webapp.studies.access import Permission, list_user_studies
from webapp.studies.models import Attribute, Image, Rater, Reading, Sample, Score
from webapp.studies.services.resolver import RecordResolver

_SPLITS_BY_NAME = {
    **dict.fromkeys(["train", "training"], Image.Split.TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "dev"], Image.Split.VALIDATION),
    **dict.fromkeys(["test", "testing", "holdout"], Image.Split.TEST),
}


def import_table(
    context: JobContext, planned_table: PlannedTable, image_ids_by_file: dict[File, int], report: ImportReport
) -> None:
    """Store a table's rows in one transaction. Invalid rows and cells are skipped and listed in `report`."""
    sheet = planned_table.sheet
    if sheet is None:
        report.errors.append(planned_table.error)
        return
    report.errors += sheet.errors
    report.warnings += sheet.table.warnings
    ignored_columns = [column for column, role in sheet.roles.items() if role == "ignore"]
    if ignored_columns:
        report.warnings.append(f"{sheet.table.name}: these columns were ignored: {', '.join(ignored_columns)}.")
    with transaction.atomic():
        _SheetImporter(context, sheet, planned_table.files_by_reference, image_ids_by_file, report).import_rows()


class _ValueWriter[M: (Score, Reading)]:
    """Collects new scores or readings for one bulk insert, and edits stored ones whose value differs."""

    def __init__(self, model: type[M], resolver: RecordResolver, user_id: int | None) -> None:
        self._model: type[M] = model
        self._resolver = resolver
        self._user_id = user_id
        self._new_rows: list[M] = []
        self._stored_values: dict[int, dict[tuple[Hashable, ...], tuple[int, float]]] = {}
        """`(id, value)` by attribute id, and then by the values of the identity fields."""

    def write_value(self, attribute: Attribute, identity: dict[str, Hashable], value: float) -> None:
        """Set the `value` of the row whose fields equal `identity`."""
        if attribute.pk not in self._stored_values:
            rows = self._model.objects.filter(attribute=attribute).values_list("pk", "value", *identity)
            self._stored_values[attribute.pk] = {tuple(key): (pk, stored_value) for pk, stored_value, *key in rows}
        stored_row = self._stored_values[attribute.pk].get(tuple(identity.values()))
        if stored_row is None:
            self._new_rows.append(
                self._model(
                    study_id=attribute.study_id,
                    created_by_id=self._user_id,
                    attribute_id=attribute.pk,
                    value=value,
                    **identity,
                )
            )
            return
        row_id, stored_value = stored_row
        if stored_value != value:
            self._resolver.edit_record(self._model.objects.get(pk=row_id), value=value)

    def insert_new_rows(self) -> int:
        """Insert the collected rows and return their count."""
        return len(self._model.objects.bulk_create(self._new_rows, batch_size=1000))


class _SheetImporter:
    """The state of one table's import. Use it inside a transaction."""

    def __init__(
        self,
        context: JobContext,
        sheet: StudySheet,
        files_by_reference: dict[str, File],
        image_ids_by_file: dict[File, int],
        report: ImportReport,
    ) -> None:
        self._context = context
        self._sheet = sheet
        self._files_by_reference = files_by_reference
        self._report = report
        self._resolver = RecordResolver(context.study, context.user)  # This locks the study, so it comes first.
        self._images = ImageLookup(context.study, image_ids_by_file)
        self._is_owner = (
            context.user is None
            or list_user_studies(context.user, Permission.MANAGE).filter(pk=context.study.pk).exists()
        )
        self._scores = _ValueWriter(Score, self._resolver, context.job.created_by_id)
        self._readings = _ValueWriter(Reading, self._resolver, context.job.created_by_id)
        self._first_values: dict[tuple[str, Hashable], tuple[object, SheetRecord]] = {}
        self._first_records_by_reading: dict[tuple[int, int, float], SheetRecord] = {}
        self._replicate_counts: Counter[tuple[int, int]] = Counter()

    def import_rows(self) -> None:
        """Apply every record, save the results and update the report."""
        records = self._sheet.records
        for index, record in enumerate(records):
            self._context.report_progress(0.5 + 0.1 * index / len(records), f"Reading {self._sheet.table.name}")
            try:
                self._import_row(record)
            except FoodQCError as error:
                self._report.errors.append(str(error))
        self._resolver.save()
        self._report.added_counts["score"] += self._scores.insert_new_rows()
        self._report.added_counts["reading"] += self._readings.insert_new_rows()
        self._report.added_counts += self._resolver.created_counts
        # Filling a blank field does not count as an update.
        self._report.updated_count += sum(
            any(value not in (None, "") for value in change.before.values()) for change in self._resolver.changes
        )

    def _format_error(self, record: SheetRecord, column: str, reason: object) -> str:
        return f"{self._sheet.describe_cell(record, column)}: {str(reason).rstrip('.')}."

    def _claim_field(self, record: SheetRecord, column: str, subject: str, key: Hashable, value: object) -> bool:
        """Return whether `record` is the first to supply the field identified by `subject` and `key`.

        A later row with a different `value` is reported as a conflict. `subject` appears in that message.
        """
        first_value, first_record = self._first_values.setdefault((subject, key), (value, record))
        if first_value != value:
            row_number = self._sheet.table.rows[first_record.row_index].number
            reason = f"row {row_number} gave {first_value} for the same {subject}, so {value} was skipped"
            self._report.errors.append(self._format_error(record, column, reason))
        return first_record is record

    def _import_row(self, record: SheetRecord) -> None:
        """Raise `FoodQCError` if the row's image or sample is invalid. Other errors skip only their cell."""
        image = self._resolve_image(record)
        sample = self._resolve_sample(record, image)
        if record.date and sample and self._claim_field(record, "date", "sample", sample.pk, record.date):
            self._resolver.edit_record(sample, date=record.date)
        if image:
            self._import_scale(record, image)
            self._import_split(record, image)
        for name, value in record.values.items():
            attribute = self._resolver.resolve_attribute(name, self._sheet.attribute_kinds[name])
            try:
                if range_error := attribute.get_range_error(value):
                    raise FoodQCError(range_error)
                if attribute.kind == Attribute.Kind.SCORE:
                    self._import_score(record, name, attribute, image)
                else:
                    self._import_reading(record, name, attribute, image, sample)
            except FoodQCError as error:
                self._report.errors.append(self._format_error(record, name, error))

    def _resolve_image(self, record: SheetRecord) -> Image | None:
        reference = record.texts.get("image")
        try:
            return None if reference is None else self._get_referenced_image(reference)
        except FoodQCError as error:
            raise FoodQCError(self._format_error(record, "image", error)) from None

    def _get_referenced_image(self, reference: str) -> Image:
        if file := self._files_by_reference.get(reference):
            image = self._images.find_by_file(file)
            if image is None:
                raise FoodQCError(f"{reference} could not be imported, so the row was skipped")
            return image
        image = self._images.find_by_reference(reference, posixpath.dirname(self._sheet.table.name))
        if image is None:
            raise FoodQCError(f"there is no photo “{reference}” in this import or in the study")
        return image

    def _resolve_sample(self, record: SheetRecord, image: Image | None) -> Sample | None:
        try:
            return self._assign_image(record, image) if image else self._resolve_named_sample(record)
        except FoodQCError as error:
            role = "sample" if "sample" in self._sheet.roles.values() else "image"
            raise FoodQCError(self._format_error(record, role, error)) from None

    def _resolve_named_sample(self, record: SheetRecord) -> Sample:
        if "sample" not in record.texts:
            raise FoodQCError("the row names no image and no sample")
        product = self._resolver.resolve_product(record.texts["product"]) if "product" in record.texts else None
        return self._resolver.resolve_sample(record.texts["sample"], product)

    def _assign_image(self, record: SheetRecord, image: Image) -> Sample | None:
        """Assign `image` to the row's product and sample, and return its sample. A date requires that it have one."""
        product_name = record.texts.get("product", "")
        sample_name = record.texts.get("sample", "")
        if product_name or sample_name:
            role = "sample" if sample_name else "product"
            quoted_names = f"“{make_name_key(f'{product_name} {sample_name}')}”"
            if self._claim_field(record, role, "photo", (image.pk, "sample"), quoted_names):
                self._resolver.assign_image_to_sample(image, product_name, sample_name)
        self._resolver.assign_image_to_sample(image, require_sample=record.date is not None)
        return image.sample

    def _import_scale(self, record: SheetRecord, image: Image) -> None:
        px_per_mm = record.px_per_mm
        if px_per_mm and self._claim_field(record, "px_per_mm", "photo", (image.pk, "px_per_mm"), px_per_mm):
            self._resolver.edit_record(image, px_per_mm=px_per_mm)

    def _import_split(self, record: SheetRecord, image: Image) -> None:
        split_name = record.texts.get("split")
        if split_name is None:
            return
        split = _SPLITS_BY_NAME.get(make_name_key(split_name))
        if split is None:
            self._report.errors.append(self._format_error(record, "split", f"“{split_name}” is not train, val or test"))
        elif self._claim_field(record, "split", "photo", (image.pk, "split"), split):
            self._resolver.edit_record(image, split=split)

    def _import_score(self, record: SheetRecord, name: str, attribute: Attribute, image: Image | None) -> None:
        if image is None:
            raise FoodQCError(f"{attribute} is a score of a photo, and the row names no image")
        value = record.values[name]
        rater = self._resolver.resolve_rater(record.texts.get("rater", Rater.UNNAMED))
        round_name = record.texts.get("round", "")
        key = (attribute.pk, image.pk, rater.pk, round_name)
        if not self._claim_field(record, name, "photo, rater and round", key, value):
            return
        if rater.user_id not in (None, self._context.job.created_by_id) and not self._is_owner:
            raise FoodQCError(f"only an owner can import scores in the name of {rater}, who is a member")
        identity: dict[str, Hashable] = {
            "image_id": image.pk,
            "region_id": None,
            "rater_id": rater.pk,
            "round": round_name,
        }
        self._scores.write_value(attribute, identity, value)

    def _import_reading(
        self, record: SheetRecord, name: str, attribute: Attribute, image: Image | None, sample: Sample | None
    ) -> None:
        if image and sample is None:
            self._resolver.assign_image_to_sample(image, require_sample=True)
            sample = image.sample
        assert sample
        value = record.values[name]
        replicate = record.texts.get("round")
        if replicate is None:
            # A sample's value is often repeated in the row of each of its images. Other repeats are replicates.
            reading_key = (attribute.pk, sample.pk, value)
            if image and self._first_records_by_reading.setdefault(reading_key, record) is not record:
                return
            self._replicate_counts[attribute.pk, sample.pk] += 1
            replicate = str(self._replicate_counts[attribute.pk, sample.pk])
        if self._claim_field(record, name, "sample and replicate", (attribute.pk, sample.pk, replicate), value):
            self._readings.write_value(attribute, {"sample_id": sample.pk, "replicate": replicate}, value)
