"""Forms for training, promoting and comparing models."""

from collections.abc import Iterable

from django import forms
from django.db.models import Exists, OuterRef
from django.http import QueryDict

from foodqc.learn.contracts import Task
from foodqc.learn.estimators.regression.texture import COLOUR_SPACES, FEATURE_SETS, SAMPLING_AREAS
from foodqc.learn.estimators.tabular import TABULAR_REGRESSOR_NAMES
from foodqc.learn.registry import DEFAULT_METHOD, get_methods
from foodqc.learn.settings import Setting, list_settings
from webapp.registry.models import Alias
from webapp.registry.selectors.targets import resolve_target
from webapp.studies.models import Score, Study
from webapp.studies.presets import STUDY_TEMPLATES

type Choices = list[tuple[str, str]]

REGION_TARGET_CHOICES = [("regions", "Regions (segmentation)"), ("classes", "Region classes (classification)")]


def _build_name_choices(names: Iterable[str]) -> Choices:
    return [(name, name) for name in names]


def _list_attribute_choices(study: Study) -> Choices:
    return _build_name_choices(study.attributes.values_list("name", flat=True))


def _build_setting_field(setting: Setting) -> forms.Field:
    label = setting.display_name
    if isinstance(setting.default, bool):
        return forms.BooleanField(label=label, initial=setting.default, required=False)
    if isinstance(setting.default, int):
        return forms.IntegerField(
            label=label, initial=setting.default, min_value=setting.minimum, max_value=setting.maximum
        )
    if setting.choices:
        return forms.ChoiceField(label=label, initial=setting.default, choices=list(setting.choices.items()))
    return forms.CharField(label=label, initial=setting.default)


class MethodSettingsForm(forms.Form):
    """The declared settings of one method."""

    def __init__(self, task: Task, method_name: str, data: QueryDict | None = None) -> None:
        super().__init__(data, prefix="set")
        self.method = get_methods(task)[method_name]
        for setting in list_settings(self.method):
            self.fields[setting.name] = _build_setting_field(setting)


class TrainForm(forms.Form):
    """Offers the methods of the selected target's task, which is `task`. The first target is the default."""

    def __init__(self, study: Study, data: QueryDict | None = None, initial: QueryDict | None = None) -> None:
        super().__init__(data, initial=initial.dict() if initial else None)
        target_choices = _list_attribute_choices(study)
        if study.labels.exists():
            target_choices += REGION_TARGET_CHOICES
        target_names = [name for name, _ in target_choices] or ["regions"]
        requested_target = (self.data or self.initial).get("target")
        target = next((name for name in target_names if name == requested_target), target_names[0])
        self.task = resolve_target(study, target).task

        raters = study.raters.filter(Exists(Score.objects.filter(rater=OuterRef("pk"))))
        rater_choices = [("", "All raters together"), *_build_name_choices(raters.values_list("name", flat=True))]
        self.fields["target"] = forms.ChoiceField(label="Target", choices=target_choices)
        self.fields["method"] = forms.ChoiceField(choices=self._group_method_choices(study))
        self.fields["rater"] = forms.ChoiceField(label="Train on scores of", required=False, choices=rater_choices)
        self.fields["minutes"] = forms.FloatField(
            label="Time budget (minutes)",
            required=False,
            min_value=0.05,
            max_value=10_000,
            help_text="Leave it blank for the method's default.",
            # Choosing a target replaces the surrounding fields, and the typed value must survive that.
            widget=forms.NumberInput({"hx-preserve": "true"}),
        )

    def _group_method_choices(self, study: Study) -> list[tuple[str, Choices]]:
        """Return the task's methods, with the default and those of the study's template in the first group."""
        methods = get_methods(self.task)
        template_methods = [name for name in STUDY_TEMPLATES[study.template].methods if name in methods]
        suggested_names = [DEFAULT_METHOD, *template_methods]
        other_names = [name for name in methods if name not in suggested_names]
        return [
            ("Suggested", [(name, methods[name].display_name) for name in suggested_names]),
            ("Others", [(name, methods[name].display_name) for name in other_names]),
        ]


class PromotionForm(forms.Form):
    """A promotion of version `number`, or a rollback, which needs only the reason."""

    alias = forms.ChoiceField(choices=_build_name_choices([Alias.PRODUCTION, Alias.CANDIDATE]), required=False)
    number = forms.IntegerField(min_value=1, max_value=10**9, required=False)
    reason = forms.CharField(max_length=500, required=False)


class FeatureComparisonForm(forms.Form):
    """The texture feature sets and regressors to cross-validate for one attribute."""

    area = forms.ChoiceField(label="Sampling area in each muscle", choices=list(SAMPLING_AREAS.items()))
    space = forms.ChoiceField(label="Colour space", choices=list(COLOUR_SPACES.items()))
    regressors = forms.MultipleChoiceField(
        choices=list(TABULAR_REGRESSOR_NAMES.items()),
        initial=["linear", "svr"],
        widget=forms.CheckboxSelectMultiple,
        help_text="Cubist, gradient boosting and the random forest are slow to tune.",
    )
    features = forms.MultipleChoiceField(
        choices=list(FEATURE_SETS.items()), initial=list(FEATURE_SETS)[:5], widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, study: Study, data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.fields["target"] = forms.ChoiceField(label="Attribute", choices=_list_attribute_choices(study))
        self.order_fields(["target"])
