"""The form renderer, widgets, and validation of forms that have no page of their own."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.forms.models import ModelChoiceIterator
from django.forms.renderers import TemplatesSetting

from foodqc.errors import FoodQCError
from webapp.core.parsers import parse_id


class FormRenderer(TemplatesSetting):
    """Renders forms with the templates in `templates/forms/`."""

    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class DateInput(forms.DateInput):
    """The browser's date picker, which requires ISO 8601 values."""

    input_type = "date"

    def __init__(self, attrs: dict[str, object] | None = None) -> None:
        super().__init__(attrs, format="%Y-%m-%d")


class RecordMultipleChoiceField(forms.ModelMultipleChoiceField):
    """Rejects an id that overflows the database's integers, for which Django's field raises `OverflowError`."""

    def clean(self, value: object) -> QuerySet:
        try:
            return super().clean(value)
        except OverflowError:
            raise forms.ValidationError(self.error_messages["invalid_choice"], params={"value": value}) from None


class LookupSelect(forms.Select):
    """A select for a long queryset. It renders only the selected record, and the browser searches `url` for others."""

    def __init__(self, url: str) -> None:
        super().__init__({"data-lookup": url})

    def optgroups(
        self, name: str, value: Iterable[str], attrs: dict[str, object] | None = None
    ) -> list[tuple[str | None, list[dict[str, object]], int | None]]:
        options = [self.create_option(name, "", "", False, 0)]
        if isinstance(self.choices, ModelChoiceIterator) and self.choices.queryset is not None:
            selected_records = self.choices.queryset.filter(pk__in=[pk for pk in map(parse_id, value) if pk])
            options += [self.create_option(name, record.pk, str(record), True, 1) for record in selected_records]
        return [(None, options, 0)]


def validate_form(form: forms.BaseForm) -> dict[str, Any]:
    """Return the cleaned data of a form that is not redisplayed, or raise its first error as a `FoodQCError`."""
    if form.is_valid():
        return form.cleaned_data
    if not form.errors:
        raise FoodQCError("Nothing was sent.")
    field_name, errors = next(iter(form.errors.items()))
    if field_name in form.fields:
        raise FoodQCError(f"{form[field_name].label}: {errors[0]}")
    raise FoodQCError(str(errors[0]))
