"""Adds and removes reference images."""

from webapp.scoring.models import ReferenceImage
from webapp.scoring.selectors.rounds import list_reference_images
from webapp.studies.models import Attribute, Image, Study


def add_reference_image(attribute: Attribute, image: Image, value: float) -> ReferenceImage:
    """Make `image` the illustration of `value` on the attribute's scale."""
    return attribute.references.create(image=image, value=value)


def remove_reference_image(study: Study, reference_id: int) -> None:
    """Delete the reference if `study` has it. The image itself stays."""
    list_reference_images(study).filter(pk=reference_id).delete()
