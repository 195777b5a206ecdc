"""Queries of samples and images."""

from django.db.models import Q, QuerySet

from webapp.studies.models import Image, Sample, Study


def get_product_and_sample_names(sample: Sample | None) -> list[str]:
    """Return the two table cells that identify `sample`. A missing product or sample is blank."""
    if sample is None:
        return ["", ""]
    return [sample.product.name if sample.product else "", sample.name]


def get_adjacent_images(study: Study, image: Image) -> tuple[Image | None, Image | None]:
    """Return the images before and after `image` in the order of their paths."""
    is_earlier = Q(path__lt=image.path) | Q(path=image.path, pk__lt=image.pk)
    previous_image = study.images.filter(is_earlier).last()
    next_image = study.images.exclude(is_earlier).exclude(pk=image.pk).first()
    return previous_image, next_image


def list_images_in_scope(study: Study, image: Image, scope: str) -> QuerySet[Image]:
    """Return the images that share `scope` ("image", "sample", "size" or "study") with `image`.

    "size" matches either orientation.
    """
    conditions = {
        "image": Q(pk=image.pk),
        "sample": Q(sample=image.sample_id) if image.sample_id else Q(pk=image.pk),
        "size": Q(width=image.width, height=image.height) | Q(width=image.height, height=image.width),
        "study": Q(),
    }
    return study.images.filter(conditions[scope])
