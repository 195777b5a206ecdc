"""Forms for studies, members and records."""

from collections.abc import Mapping

from django import forms
from django.http import QueryDict

from foodqc import limits
from webapp.core.forms import DateInput, LookupSelect
from webapp.studies.listings import RecordListing
from webapp.studies.models import Image, Record, Role, Sample, Study
from webapp.studies.models.validators import validate_scale
from webapp.studies.presets import STUDY_TEMPLATES


def restrict_form_to_study(form: forms.BaseForm, study: Study) -> None:
    """Limit the model choices of `form` to `study`, and set the widgets of long lists, dates and text areas."""
    for field in form.fields.values():
        if isinstance(field, forms.ModelChoiceField) and field.queryset is not None:
            model = field.queryset.model
            if model in (Image, Sample):
                field.widget = LookupSelect(study.get_url(f"{model._meta.model_name}s-lookup"))
            field.queryset = field.queryset.filter(study=study)
        elif isinstance(field, forms.DateField):
            field.widget = DateInput()
        elif isinstance(field.widget, forms.Textarea):
            field.widget.attrs["rows"] = 3


def build_record_form(
    listing: RecordListing, record: Record, data: QueryDict | None, initial: Mapping[str, object]
) -> forms.ModelForm:
    """Return the form that edits `record`. A score's or reading's form offers only attributes of that kind."""
    form_class = forms.modelform_factory(listing.model, fields=listing.editable_fields)
    form = form_class(data, instance=record, initial=dict(initial))
    restrict_form_to_study(form, record.study)
    attribute_field = form.fields.get("attribute")
    if isinstance(attribute_field, forms.ModelChoiceField):
        attribute_field.queryset = record.study.attributes.filter(kind=listing.verbose_name)
    return form


class NewStudyForm(forms.ModelForm):
    """The name and template of a new study."""

    template = forms.ChoiceField(
        choices=[(name, template.title) for name, template in STUDY_TEMPLATES.items()], initial="blank"
    )

    class Meta:
        model = Study
        fields = ["name", "template"]


class StudyForm(forms.ModelForm):
    """A study's general settings."""

    class Meta:
        model = Study
        fields = ["name", "description", "px_per_mm"]
        widgets = {"description": forms.Textarea({"rows": 3})}


class RolesForm(forms.Form):
    """A member's roles. An empty list removes the member."""

    roles = forms.MultipleChoiceField(choices=Role.choices, widget=forms.CheckboxSelectMultiple, required=False)


class InvitationForm(forms.Form):
    """The roles that a new invitation grants."""

    note = forms.CharField(label="Who is it for", max_length=100, required=False)
    roles = forms.MultipleChoiceField(choices=Role.choices, widget=forms.CheckboxSelectMultiple)


class AssignProductForm(forms.Form):
    """The base of the bulk edit forms, in which a blank field leaves the records unchanged."""

    product = forms.CharField(
        max_length=limits.NAME_LENGTH, required=False, widget=forms.TextInput({"list": "product-names"})
    )


class AssignImagesForm(AssignProductForm):
    """The values to set on the selected images."""

    sample = forms.CharField(max_length=limits.NAME_LENGTH, required=False)
    px_per_mm = forms.FloatField(label="Scale (px/mm)", required=False, validators=[validate_scale])
    split = forms.ChoiceField(choices=[("", "Unchanged"), *Image.Split.choices], required=False)


class AssignSamplesForm(AssignProductForm):
    """The values to set on the selected samples."""

    date = forms.DateField(required=False, widget=DateInput)


class ScaleForm(forms.Form):
    """A scale, and which images besides the displayed one receive it."""

    px_per_mm = forms.FloatField(label="Scale (px/mm)", validators=[validate_scale])
    scope = forms.ChoiceField(
        label="Apply to",
        choices=[
            ("image", "This photo"),
            ("sample", "All photos of this sample"),
            ("size", "All photos of this pixel size"),
            ("study", "All photos in the study"),
        ],
    )
