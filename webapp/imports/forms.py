"""Parsing the review form. The fields of the table at index N are named `N-<option>`."""

from django.http import QueryDict
from rest_framework.serializers import Serializer

from foodqc.errors import FoodQCError
from foodqc.formats.tables import TableOptions
from webapp.imports.schemas import ImportOptions
from webapp.imports.serializers import ImportOptionsSerializer, TableOptionsSerializer


def _create_invalid_options_error(serializer: Serializer) -> FoodQCError:
    return FoodQCError(f"These import options are invalid: {', '.join(serializer.errors)}.")


def parse_table_options(form: QueryDict, table_index: int) -> TableOptions:
    """Return how to read the table at `table_index`."""
    values = {name: form.get(f"{table_index}-{name}") for name in TableOptions.model_fields}
    serializer = TableOptionsSerializer(data={name: value for name, value in values.items() if value})
    if not serializer.is_valid():
        if "header_row" not in serializer.errors:
            raise _create_invalid_options_error(serializer)
        raise FoodQCError(f"The header row must be a whole number from 1; got “{values['header_row']}”.")
    return TableOptions.model_validate(serializer.validated_data)


def parse_column_roles(form: QueryDict, table_index: int) -> dict[str, str]:
    """Return the unvalidated roles by column name for the table at `table_index`."""
    return dict(zip(form.getlist(f"{table_index}-column"), form.getlist(f"{table_index}-role"), strict=False))


def parse_import_options(form: QueryDict) -> ImportOptions:
    """Return the options in the review form. An empty `form` gives the defaults."""
    tables = {
        path: {**parse_table_options(form, index).to_json_object(), "columns": parse_column_roles(form, index)}
        for index, path in enumerate(form.getlist("table"))
    }
    serializer = ImportOptionsSerializer(
        data={
            "naming": form.get("naming", ""),
            "px_per_mm": form.get("px_per_mm") or None,
            "tables": tables,
            "labels": form.get("labels", ""),
            "replace": "replace" in form,
        }
    )
    if not serializer.is_valid():
        if "px_per_mm" not in serializer.errors:
            raise _create_invalid_options_error(serializer)
        raise FoodQCError(f"The scale must be between 0.001 and 1,000,000 px/mm; got “{form['px_per_mm']}”.")
    return ImportOptions.model_validate(serializer.validated_data)
