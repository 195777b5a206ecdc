"""The settings pages of measurement kinds and of tissue segmentation, with their live previews."""

import base64

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from foodqc.errors import FoodQCError
from foodqc.imaging.read import read_image
from foodqc.imaging.renditions import encode_jpeg
from foodqc.measure.settings import TissueSettings
from foodqc.measure.tissue import find_elements
from webapp.accounts.authentication import get_authenticated_user
from webapp.core.parsers import parse_id
from webapp.jobs.responses import redirect_to_job
from webapp.measurements.charts import build_size_chart
from webapp.measurements.forms import SettingsForm
from webapp.measurements.kinds.base import MeasurementKind
from webapp.measurements.selectors.measurements import get_settings, get_tissue_settings, label_values
from webapp.measurements.selectors.navigation import get_navigation_context
from webapp.measurements.services.measurements import measure_study, segment_tissue
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Image, Study
from webapp.studies.renditions import render_overlay

_TISSUE_OVERLAY_COLOUR = "#ffd400"


def _find_preview_image(request: HttpRequest, study: Study) -> Image | None:
    """Return the image that the `image` parameter names, or else the study's first."""
    return study.images.filter(pk=parse_id(request.GET.get("image"))).first() or study.images.first()


def _get_preview_image(request: HttpRequest, study: Study) -> Image:
    image = _find_preview_image(request, study)
    if image is None:
        raise FoodQCError("Add a photo first.")
    return image


def _encode_data_url(rgb: np.ndarray) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(rgb)).decode()}"


def _render_settings_page(request: HttpRequest, study: Study, title: str, form: SettingsForm) -> HttpResponse:
    context = {"title": title, "form": form, "image": _find_preview_image(request, study)}
    return render(request, "measurements/settings.html", context | get_navigation_context(study))


def _render_preview_error(request: HttpRequest, error: FoodQCError) -> HttpResponse:
    return render(request, "measurements/settings.html#preview_error", {"error": str(error)})


@study_view(Permission.VIEW, tab="results", write_permission=Permission.EDIT)
def edit_kind_settings(request: HttpRequest, study: Study, kind: MeasurementKind) -> HttpResponse:
    """Show the settings of `kind`. A POST stores them and measures all images."""
    form = SettingsForm(get_settings(study, kind), request.POST or None)
    if form.is_valid():
        measure_study(study, get_authenticated_user(request), kind, form.get_settings())
        return redirect(study.get_url(kind.results_url_name))
    return _render_settings_page(request, study, f"{kind.noun.capitalize()} settings", form)


@study_view(Permission.VIEW)
def render_kind_preview(request: HttpRequest, study: Study, kind: MeasurementKind) -> HttpResponse:
    """Measure one image with the settings in the query string. The values equal those that a job would store."""
    try:
        image = _get_preview_image(request, study)
        decoded_image = read_image(image.file)
        settings = SettingsForm(kind.settings_type(), request.GET).get_settings()
        preview = kind.build_preview(decoded_image, settings, image.px_per_mm)
    except FoodQCError as error:
        return _render_preview_error(request, error)
    series_name = kind.name.capitalize()
    context = {
        "kind": kind,
        "image": image,
        "overlay_url": _encode_data_url(preview.overlay_rgb),
        "values": label_values(kind, preview.values, preview.values),
        "size_chart": build_size_chart({series_name: preview.size_class_counts}, bool(image.px_per_mm), series_name),
    }
    return render(request, kind.template_name, context)


@study_view(Permission.VIEW, tab="results", write_permission=Permission.EDIT)
def edit_tissue_settings(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the tissue segmentation settings. A POST stores them and segments all images."""
    form = SettingsForm(get_tissue_settings(study), request.POST or None)
    if form.is_valid():
        return redirect_to_job(segment_tissue(study, get_authenticated_user(request), form.get_settings()))
    return _render_settings_page(request, study, "Tissue settings", form)


@study_view(Permission.VIEW)
def render_tissue_preview(request: HttpRequest, study: Study) -> HttpResponse:
    """Segment one image with the settings in the query string."""
    try:
        image = _get_preview_image(request, study)
        settings = SettingsForm(TissueSettings(), request.GET).get_settings()
        elements = find_elements(read_image(image.file, white_level=study.get_white_level()).rgb, settings)
    except FoodQCError as error:
        return _render_preview_error(request, error)
    overlay_rgb = render_overlay(image, [(element, _TISSUE_OVERLAY_COLOUR) for element in elements])
    context = {"image": image, "element_count": len(elements), "overlay_url": _encode_data_url(overlay_rgb)}
    return render(request, "measurements/tissue_preview.html", context)
