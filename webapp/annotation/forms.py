"""Forms of the Annotate tab."""

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from foodqc.formats.annotations.writing import EXPORT_FORMATS
from webapp.annotation.models import Label
from webapp.core.forms import RecordMultipleChoiceField
from webapp.studies.access import Permission, list_members_with_permission
from webapp.studies.models import Image, Study


class AssignmentForm(forms.Form):
    """Selects images and the experts to assign them to."""

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.study = study
        self.fields.update(
            experts=RecordMultipleChoiceField(
                list_members_with_permission(study, Permission.ANNOTATE), widget=forms.CheckboxSelectMultiple
            ),
            each=forms.IntegerField(label="Experts per photo", initial=1, min_value=1, max_value=50),
            product=forms.ModelChoiceField(
                study.products.all(), label="Photos of", empty_label="Every product", required=False
            ),
            include_outlined=forms.BooleanField(
                label="Also photos that already have outlines or an expert", required=False
            ),
        )

    def list_selected_images(self) -> QuerySet[Image]:
        """Return the images that the validated form selects."""
        images = self.study.images.all()
        if product := self.cleaned_data["product"]:
            images = images.filter(sample__product=product)
        return images if self.cleaned_data["include_outlined"] else images.filter(annotations=None)


class LabelForm(forms.ModelForm):
    class Meta:
        model = Label
        fields = ["name", "colour", "archived"]


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=[(name, export_format.title) for name, export_format in EXPORT_FORMATS.items()])
    unfinished = forms.BooleanField(label="Include work that is not submitted", required=False)
