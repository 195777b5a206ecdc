"""Lookups and context that the registry's views share."""

from django.http import Http404
from django.shortcuts import get_object_or_404

from webapp.core.tables import Cell
from webapp.registry.models import ModelVersion
from webapp.registry.selectors.results import count_pending_images
from webapp.registry.selectors.versions import is_active_version, list_models, select_version
from webapp.studies.models import Study

WORST_CASE_COUNT = 6
"""The number of images in a gallery of the largest errors or differences."""


def get_version_or_404(study: Study, model_id: int, number: int | None) -> ModelVersion:
    """Return version `number` of the study's model, or its active version if `number` is None."""
    version = select_version(get_object_or_404(list_models(study), pk=model_id), number)
    if version is None:
        raise Http404(f"There is no version {number} of this model.")
    return version


def build_version_context(study: Study, version: ModelVersion) -> dict[str, object]:
    """Return the variables of `registry/prediction_buttons.html`."""
    return {
        "version": version,
        "pending_image_count": count_pending_images(study, version),
        "replaces_current_regions": not version.model.attribute_id and is_active_version(version),
    }


def build_version_cell(version: ModelVersion, displayed_version: ModelVersion) -> Cell:
    """Return a leaderboard's link to `version`, highlighted if the page is about it."""
    badge_colour = "teal" if version == displayed_version else ""
    return Cell(f"{version.description} (v{version.number})", version.get_absolute_url(), badge_colour=badge_colour)
