"""Forms of the Quality tab."""

from collections.abc import Mapping

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from webapp.quality.models import Limit
from webapp.quality.selectors.lots import get_quality_sources
from webapp.studies.models import Study


class LimitForm(forms.ModelForm):
    class Meta:
        model = Limit
        fields = ["key", "product", "low", "high"]

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        super().__init__(data, instance=Limit(study=study))
        choices = [(key, source.heading) for key, source in get_quality_sources(study).items()]
        self.fields["key"] = forms.ChoiceField(label="Measure", choices=choices)
        self.fields["product"] = forms.ModelChoiceField(
            study.products.all(), empty_label="All products", required=False
        )


class QuickCheckForm(forms.Form):
    def __init__(
        self,
        study: Study,
        data: QueryDict | None = None,
        files: MultiValueDict[str, UploadedFile] | None = None,
        initial: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(data, files, initial=dict(initial or {}))
        self.fields.update(
            product=forms.ModelChoiceField(study.products.all(), empty_label="Not given", required=False),
            sample=forms.CharField(label="Lot", max_length=200, required=False),
            photo=forms.FileField(widget=forms.FileInput({"accept": "image/*", "capture": "environment"})),
        )
