"""The contract of measurement kinds, tested on each registered kind and on a trial kind that this module adds."""

import copy
import csv
import io
from types import ModuleType
from typing import Literal

import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from drf_spectacular.generators import SchemaGenerator
from pydantic import Field, model_validator

from foodqc.imaging.read import read_image
from foodqc.io.files import File
from foodqc.schema import Schema
from foodqc.synthetic.crumb import generate_crumb
from tests.factories import encode_image
from webapp import urls
from webapp.cli import main
from webapp.measurements.kinds import base
from webapp.measurements.kinds.base import MeasurementKind, Preview, get_kind, list_kinds, register_kind
from webapp.measurements.setting_fields import list_setting_fields
from webapp.measurements.urls import build_kind_routes

PNG = encode_image(generate_crumb(0, porosity_pct=20, size_px=120).rgb)
FILE = File.from_bytes("crumb/1.png", PNG)


class BrightnessSettings(Schema):
    channel: Literal["red", "green"] = Field("red", title="Channel", json_schema_extra={"labels": {"red": "Red"}})
    gain: float = Field(1.0, title="Gain", description="A factor on each level.", ge=0.5, le=2)
    min_area_px: int = Field(1, title="Smallest area (px)", ge=1, le=10)
    is_inverted: bool = Field(False, alias="invert", title="Invert")

    @model_validator(mode="after")
    def _validate_gain(self):
        if self.is_inverted and self.gain > 1:
            raise ValueError(f"`gain` must be at most 1 with `invert`; got {self.gain:g}.")
        return self


class BrightnessMeasurement(MeasurementKind[BrightnessSettings]):
    """The trial kind. Apart from its template, this is all that a new kind consists of."""

    name = "brightness"
    noun = "brightness"
    usage_hint = "For any food."
    primary_metric = "mean_level_pct"
    settings_type = BrightnessSettings

    def measure_file(self, file, settings, px_per_mm):
        return self.build_preview(read_image(file), settings, px_per_mm).values

    def build_preview(self, image, settings, px_per_mm):
        level_pct = float(image.rgb[..., ("red", "green").index(settings.channel)].mean()) / 2.55 * settings.gain
        return Preview(image.rgb, {"mean_level_pct": 100 - level_pct if settings.is_inverted else level_pct})


@pytest.fixture
def trial_kind(monkeypatch, settings, tmp_path):
    """Register the trial kind, with its template and routes, for one test."""
    monkeypatch.setattr(base, "_kinds_by_name", {kind.name: kind for kind in list_kinds()})
    kind = get_kind(register_kind(BrightnessMeasurement).name)

    template_path = tmp_path / "templates" / kind.template_name
    template_path.parent.mkdir(parents=True)
    template_path.write_text('{% extends "measurements/preview.html" %}')
    template_settings = copy.deepcopy(settings.TEMPLATES)
    template_settings[0]["DIRS"].append(tmp_path / "templates")
    settings.TEMPLATES = template_settings

    url_module = ModuleType("trial_urls")
    url_module.urlpatterns = [*urls.urlpatterns, *build_kind_routes(kind)]
    settings.ROOT_URLCONF = url_module
    return kind


@pytest.fixture(params=[*(kind.name for kind in list_kinds()), BrightnessMeasurement.name])
def kind(request, trial_kind):
    return get_kind(request.param)


@pytest.fixture
def default_values(kind):
    return kind.measure_file(FILE, kind.settings_type(), None)


@pytest.fixture
def bounded_field(kind):
    field = next((field for field in list_setting_fields(kind.settings_type) if field.maximum is not None), None)
    return field or pytest.skip(f"{kind.name} has no setting with a maximum.")


@pytest.fixture
def measured_client(study_client, kind):
    """A study that enabled `kind` through its form, and then imported an image."""
    study_client.post_form(kind.name, **kind.settings_type().to_json_object())
    study_client.run_queued_jobs()
    study_client.import_files({FILE.path: PNG}, naming="{product}/{sample}")
    return study_client


def get_api_prefix(kind):
    return "" if kind.is_default else f"{kind.name}-"


def list_stored_values(study_client, kind):
    rows = study_client.call_api("get", f"{get_api_prefix(kind)}measurements/")["results"]
    return [row["values"] for row in rows]


def invoke_measure(kind, tmp_path, *options):
    path = tmp_path / "1.png"
    path.write_bytes(PNG)
    return CliRunner().invoke(main, ["measure", str(path), "--kind", kind.name, *options])


def test_settings_survive_serialization(kind):
    settings = kind.settings_type()
    assert kind.settings_type.model_validate_json(kind.serialize_settings(settings)) == settings


def test_metrics_include_primary_metric_and_have_distinct_headings(kind, default_values):
    assert kind.primary_metric in default_values
    assert len({kind.describe_metric(name).heading for name in default_values}) == len(default_values)


def test_form_has_one_labelled_field_per_setting(study_client, kind):
    form = study_client.get_page(kind.name).context["form"]
    expected = [(field.name, field.title, field.default) for field in list_setting_fields(kind.settings_type)]
    assert [(field.name, field.label, field.initial) for field in form] == expected


def test_imported_image_is_measured(measured_client, kind, default_values):
    assert list_stored_values(measured_client, kind) == [pytest.approx(default_values)]


def test_other_kinds_stay_disabled(measured_client, kind):
    assert list(measured_client.study.images.values_list("measurements__kind", flat=True)) == [kind.name]


def test_preview_shows_measured_values(measured_client, kind, default_values):
    page = measured_client.get_page(f"{kind.noun}-preview", **kind.settings_type().to_json_object())
    expected = {kind.describe_metric(name).heading: value for name, value in default_values.items()}
    assert dict(page.context["values"]) == expected


def test_results_download_has_one_column_per_metric(measured_client, kind, default_values):
    response = measured_client.get_page(kind.results_url_name, download=f"{kind.name}.csv")
    (row,) = csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig")))
    assert set(row) == {"image", "product", "sample", "problem", *default_values}


def test_results_page_links_to_settings_and_ranking(measured_client, kind):
    text = measured_client.get_page(kind.results_url_name).text
    assert f'href="{measured_client.get_url(kind.name)}"' in text
    assert f"?by={kind.get_metric_key(kind.primary_metric)}" in text


def test_primary_metric_ranks_products(measured_client, kind, default_values):
    (rank,) = measured_client.call_api("get", "sources/ranking/", {"by": kind.get_metric_key(kind.primary_metric)})
    assert rank["mean"] == pytest.approx(default_values[kind.primary_metric])


def test_changed_setting_hides_measurements_until_job_has_run(measured_client, kind, bounded_field):
    path = f"{get_api_prefix(kind)}measurements/"
    job = measured_client.call_api("post", path, {bounded_field.name: bounded_field.maximum})
    assert list_stored_values(measured_client, kind) == []
    measured_client.run_job_to_completion(job)
    assert len(list_stored_values(measured_client, kind)) == 1


def test_api_rejects_setting_above_maximum(study_client, kind, bounded_field):
    body = {bounded_field.name: bounded_field.maximum + 1}
    response = study_client.call_api("post", f"{get_api_prefix(kind)}measurements/", body, expected_status=400)
    assert bounded_field.title in response["detail"]


def test_measure_endpoint_returns_measured_values(study_client, kind, default_values):
    url = reverse(f"api-{get_api_prefix(kind)}measure")
    assert study_client.client.post(url, {"file": SimpleUploadedFile("1.png", PNG)}).json() == default_values


def test_api_schema_lists_settings(kind):
    schema = SchemaGenerator(patterns=build_kind_routes(kind)).get_schema(public=True)
    properties = schema["components"]["schemas"][f"{kind.noun.capitalize()}SettingsRequest"]["properties"]
    assert list(properties) == [field.name for field in list_setting_fields(kind.settings_type)]


def test_command_prints_measured_values(kind, default_values, tmp_path):
    (row,) = csv.DictReader(io.StringIO(invoke_measure(kind, tmp_path).stdout))
    assert {name: float(row[name]) if row[name] else None for name in default_values} == pytest.approx(default_values)


def test_command_help_lists_settings(kind, tmp_path):
    help_text = invoke_measure(kind, tmp_path, "--help").stdout
    assert all(f"--{field.name.replace('_', '-')}" in help_text for field in list_setting_fields(kind.settings_type))


def test_command_rejects_setting_above_maximum(kind, bounded_field, tmp_path):
    option = f"--{bounded_field.name.replace('_', '-')}"
    result = invoke_measure(kind, tmp_path, option, str(bounded_field.maximum + 1))
    assert result.exit_code == 2
    assert option in result.stderr


def test_command_passes_options_to_kind(trial_kind, tmp_path):
    result = invoke_measure(trial_kind, tmp_path, "--channel", "green", "--gain", "0.5", "--invert")
    expected = trial_kind.measure_file(FILE, BrightnessSettings(channel="green", gain=0.5, is_inverted=True), None)
    (row,) = csv.DictReader(io.StringIO(result.stdout))
    assert float(row["mean_level_pct"]) == pytest.approx(expected["mean_level_pct"])


class TestSchemaValidator:
    SETTINGS = {"channel": "red", "gain": 2, "min_area_px": 1, "invert": True}
    ERROR = "`gain` must be at most 1 with `invert`; got 2."

    def test_form_shows_error(self, study_client, trial_kind):
        page = study_client.post_form(trial_kind.name, **self.SETTINGS)
        assert page.context["form"].non_field_errors() == [self.ERROR]

    def test_api_responds_with_error(self, study_client, trial_kind):
        response = study_client.call_api("post", "brightness-measurements/", self.SETTINGS, expected_status=400)
        assert response["detail"] == self.ERROR

    def test_command_prints_error(self, trial_kind, tmp_path):
        assert invoke_measure(trial_kind, tmp_path, "--gain", "2", "--invert").stderr == f"Error: {self.ERROR}\n"


def test_register_kind_with_existing_name_raises(trial_kind):
    with pytest.raises(ValueError, match="brightness"):
        register_kind(BrightnessMeasurement)


@pytest.mark.parametrize("declaration", [(str, Field("", title="Text")), (int, Field(title="No default")), (int, 1)])
def test_unsupported_setting_declaration_raises(declaration):
    annotation, default = declaration
    settings_type = type("Invalid", (Schema,), {"__annotations__": {"size": annotation}, "size": default})
    with pytest.raises(TypeError, match=r"Invalid\.size"):
        list_setting_fields(settings_type)
