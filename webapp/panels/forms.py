"""Forms for a panel's design and for the options of its results pages."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict

from foodqc import limits
from foodqc.formats.cells import clean_text, make_name_key
from foodqc.sensory.analysis import ANOVA_MODELS, DEFAULT_ANOVA_MODEL
from foodqc.sensory.performance import PerformanceThresholds
from foodqc.stats.post_hoc import DEFAULT_POST_HOC_TEST, POST_HOC_TESTS
from webapp.panels.models import Descriptor, Panel
from webapp.panels.test_types.base import AnalysisOptions
from webapp.panels.test_types.registry import list_test_type_choices


def read_text_field(data: QueryDict, name: str) -> str:
    """Return the free text in field `name` without NUL characters, which PostgreSQL cannot store."""
    return data.get(name, "").replace("\0", "")


def _find_duplicate_name(names: Iterable[str]) -> str | None:
    keys = set()
    for name in names:
        key = make_name_key(name)
        if key in keys:
            return name
        keys.add(key)
    return None


class NameListField(forms.CharField):
    """Distinct names, one per line."""

    widget = forms.Textarea({"rows": 8})

    def clean(self, value: object) -> list[str]:
        names = [name for name in map(clean_text, super().clean(value).splitlines()) if name]
        for name in names:
            if len(name) > limits.NAME_LENGTH:
                raise forms.ValidationError(f"“{name[:40]}…” is longer than {limits.NAME_LENGTH} characters.")
        if duplicate := _find_duplicate_name(names):
            raise forms.ValidationError(f"“{duplicate}” is listed twice.")
        return names


class PanelForm(forms.ModelForm):
    """A draft's name, test type, products and assessors."""

    kind = forms.ChoiceField(label="Test type", choices=list_test_type_choices)
    product_names = NameListField(label="Products", help_text="One per line. New names become products of the study.")
    assessor_names = NameListField(label="Assessors", help_text="One per line. They need no account.")

    class Meta:
        model = Panel
        fields = ["name", "kind", "replicates", "sessions_per_replicate"]


class DescriptorForm(forms.ModelForm):
    """One row of the table of attributes. Its inputs have ARIA labels, because the visible labels are column headers."""

    class Meta:
        model = Descriptor
        fields = Descriptor.EDITABLE_FIELDS
        widgets = {"minimum": forms.NumberInput({"step": "any"}), "maximum": forms.NumberInput({"step": "any"})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.widget.attrs["aria-label"] = field.label


class BaseDescriptorFormSet(forms.BaseInlineFormSet):
    """Requires the attributes of a panel to have distinct names."""

    def clean(self) -> None:
        super().clean()
        rows = [form.cleaned_data for form in self.forms]
        if duplicate := _find_duplicate_name(row["name"] for row in rows if row.get("name") and not row["DELETE"]):
            raise forms.ValidationError(f"Two attributes have the same name: “{duplicate}”.")


BLANK_DESCRIPTOR_ROW_COUNT = 3
DescriptorFormSet = forms.inlineformset_factory(
    Panel, Descriptor, DescriptorForm, BaseDescriptorFormSet, extra=BLANK_DESCRIPTOR_ROW_COUNT, max_num=100
)


class QueryOptionsForm(forms.Form):
    """A form bound to a query string. In `values`, a missing or invalid parameter has its field's initial value."""

    def __init__(self, query: QueryDict) -> None:
        super().__init__({name: query.get(name, field.initial) for name, field in self.base_fields.items()})
        self.full_clean()
        self.values = {name: self.cleaned_data.get(name, field.initial) for name, field in self.fields.items()}


class AnalysisOptionsForm(QueryOptionsForm):
    """The statistical options of the results pages."""

    model = forms.ChoiceField(choices=list(ANOVA_MODELS.items()), initial=DEFAULT_ANOVA_MODEL)
    test = forms.ChoiceField(label="Post hoc test", choices=list(POST_HOC_TESTS.items()), initial=DEFAULT_POST_HOC_TEST)
    scaling = forms.ChoiceField(label="PCA", choices=[("raw", "Covariance"), ("scaled", "Correlation")], initial="raw")

    def get_options(self) -> AnalysisOptions:
        return AnalysisOptions(
            model=self.values["model"],
            post_hoc_test=self.values["test"],
            standardize_pca=self.values["scaling"] == "scaled",
        )


class ThresholdsForm(QueryOptionsForm):
    """The limits by which assessors are evaluated."""

    p = forms.FloatField(
        label="Discriminates at p ≤", min_value=0, max_value=1, initial=PerformanceThresholds.max_p_value
    )
    good_r = forms.FloatField(
        label="Good agreement at r ≥", min_value=-1, max_value=1, initial=PerformanceThresholds.good_r
    )
    watch_r = forms.FloatField(
        label="Poor agreement below r", min_value=-1, max_value=1, initial=PerformanceThresholds.min_r
    )
    noise_ratio = forms.FloatField(
        label="Poor repeatability above (× median MSE)", min_value=1, initial=PerformanceThresholds.max_mse_ratio
    )

    def get_thresholds(self) -> PerformanceThresholds:
        return PerformanceThresholds(
            max_p_value=self.values["p"],
            good_r=self.values["good_r"],
            min_r=self.values["watch_r"],
            max_mse_ratio=self.values["noise_ratio"],
        )
