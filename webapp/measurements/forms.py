"""The form of a settings `Schema`."""

from collections.abc import Mapping

from django import forms

from foodqc.errors import FoodQCError
from foodqc.schema import Schema
from webapp.core.forms import validate_form
from webapp.measurements.setting_fields import SettingField, list_setting_fields, parse_settings


def _build_form_field(field: SettingField) -> forms.Field:
    if field.choices:
        return forms.ChoiceField(label=field.title, help_text=field.description, choices=list(field.choices.items()))
    if field.value_type is bool:
        return forms.BooleanField(label=field.title, help_text=field.description, required=False)
    if field.value_type is int:
        minimum, maximum = field.integer_bounds
        return forms.IntegerField(label=field.title, help_text=field.description, min_value=minimum, max_value=maximum)
    return forms.FloatField(
        label=field.title, help_text=field.description, min_value=field.minimum, max_value=field.maximum
    )


class SettingsForm[S: Schema](forms.Form):
    """A form with one field for each field of `current_settings`, which gives the initial values."""

    def __init__(self, current_settings: S, data: Mapping[str, object] | None = None) -> None:
        super().__init__(data, initial=current_settings.to_json_object())
        self.settings_type = type(current_settings)
        for field in list_setting_fields(self.settings_type):
            self.fields[field.name] = _build_form_field(field)

    def clean(self) -> None:
        """Apply the constraints of `settings_type` that form fields cannot express, such as its validators."""
        if self.errors:
            return
        try:
            parse_settings(self.settings_type, self.cleaned_data)
        except FoodQCError as error:
            raise forms.ValidationError(str(error)) from None

    def get_settings(self) -> S:
        """Return the submitted settings, or raise `FoodQCError` with the form's first error."""
        return self.settings_type.model_validate(validate_form(self))


def override_settings[S: Schema](settings: S, overrides: Mapping[str, object]) -> S:
    """Return `settings` with the `overrides` that are not None, validated as the form validates them."""
    values = {name: value for name, value in overrides.items() if value is not None}
    return SettingsForm(settings, {**settings.to_json_object(), **values}).get_settings()
