"""The record counts and the checklist on a study's overview."""

from collections.abc import Mapping
from dataclasses import dataclass

from webapp.annotation.models import Annotation
from webapp.registry.models import ModelVersion
from webapp.studies.listings import RECORD_LISTINGS
from webapp.studies.models import Study
from webapp.studies.presets import STUDY_TEMPLATES


@dataclass(frozen=True)
class ChecklistStep:
    """One step of the workflow from images to a ranking."""

    title: str
    detail: str
    url: str
    is_done: bool


def count_records(study: Study) -> dict[str, int]:
    """Return the number of records of each kind in `RECORD_LISTINGS`."""
    return {kind: listing.model.objects.filter(study=study).count() for kind, listing in RECORD_LISTINGS.items()}


def build_checklist(study: Study, record_counts: Mapping[str, int]) -> list[ChecklistStep]:
    """Return the steps that apply to the study's template. The last step is never done."""
    steps = []

    def add_step(title: str, detail: str, url_name: str, is_done: bool) -> None:
        steps.append(ChecklistStep(title, detail, study.get_url(url_name), is_done))

    has_model = ModelVersion.objects.filter(model__study=study).exists()
    has_values = bool(record_counts["scores"] or record_counts["readings"])
    has_products = bool(record_counts["products"])
    add_step("Add photos", "Files, folders or ZIPs.", "upload", bool(record_counts["images"]))
    add_step("Assign photos to products", "From folder names, a table, or by selecting photos.", "images", has_products)
    if STUDY_TEMPLATES[study.template].labels and study.template != "marbling":
        has_annotations = Annotation.objects.filter(image__study=study, is_ground_truth=True).exists()
        add_step("Outline or classify a few photos", "A model then drafts the rest.", "annotate", has_annotations)
    if study.template in ("floss", "tissue"):
        add_step("Train a model", "It learns from the submitted outlines.", "models", has_model)
    elif not study.measurement_settings or has_values:
        add_step("Add scores or readings", "A CSV or Excel table with an image or sample column.", "upload", has_values)
        add_step("Train a model", "It learns to estimate an attribute from a photo.", "models", has_model)
    add_step("See the ranking", "Products in rank order, with their significant differences.", "rankings", False)
    return steps
