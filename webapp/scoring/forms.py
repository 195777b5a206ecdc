"""Forms of the Score tab."""

from django import forms
from django.http import QueryDict

from webapp.core.forms import RecordMultipleChoiceField
from webapp.scoring.models import ReferenceImage
from webapp.scoring.selectors.rounds import list_scored_attributes
from webapp.studies.access import Permission, list_members_with_permission
from webapp.studies.forms import restrict_form_to_study
from webapp.studies.models import Attribute, Study


class RoundForm(forms.Form):
    """The options of a new round. It has the field `labels` only if the study has active labels."""

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.fields["attribute"] = forms.ModelChoiceField(list_scored_attributes(study), empty_label=None)
        self.fields["raters"] = RecordMultipleChoiceField(
            list_members_with_permission(study, Permission.ANNOTATE), widget=forms.CheckboxSelectMultiple
        )
        self.fields["product"] = forms.ModelChoiceField(
            study.products.all(), label="Photos of", empty_label="Every product", required=False
        )
        labels = study.labels.filter(archived=False)
        if labels.exists():
            self.fields["labels"] = RecordMultipleChoiceField(
                labels,
                label="Score single regions",
                widget=forms.CheckboxSelectMultiple,
                required=False,
                help_text="Tick none to score whole photos.",
            )
        self.fields["consensus"] = forms.BooleanField(
            label="Consensus: one rater types what a group agrees on", required=False
        )


class ReferenceImageForm(forms.ModelForm):
    class Meta:
        model = ReferenceImage
        fields = ["attribute", "image", "value"]

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        super().__init__(data)
        restrict_form_to_study(self, study)
        self.fields["attribute"] = forms.ModelChoiceField(list_scored_attributes(study), empty_label=None)

    def clean(self) -> None:
        if attribute := self.cleaned_data.get("attribute"):
            attribute.validate_value(Attribute.Kind.SCORE, self.cleaned_data.get("value"))
