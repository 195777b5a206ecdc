"""Bulk edits of images and samples."""

import datetime as dt
from collections.abc import Iterable

from django.db import transaction

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.studies import hooks
from webapp.studies.models import Image, Sample, Study
from webapp.studies.services.resolver import RecordResolver


@transaction.atomic
def assign_images(
    study: Study, images: Iterable[Image], user: User, product: str = "", sample: str = "", **values: float | str | None
) -> int:
    """Assign `images` to the named `product` and `sample`, and return the number of changes.

    `values` may set `px_per_mm` and `split`.
    """
    resolver = RecordResolver(study, user)
    for image in images:
        try:
            resolver.assign_image_to_sample(image, product, sample)
        except FoodQCError as error:
            raise FoodQCError(f"Nothing was changed: {error}.") from None
        resolver.edit_record(image, **values)
    resolver.save()
    if "px_per_mm" in values:
        hooks.images_changed(study, user)
    return len(resolver.changes)


@transaction.atomic
def assign_samples(
    study: Study, samples: Iterable[Sample], user: User, product: str = "", date: dt.date | None = None
) -> int:
    """Set the named `product` and the `date` of `samples`, where given, and return the number of changes."""
    resolver = RecordResolver(study, user)
    new_product = resolver.resolve_product(product) if product else None
    sample_ids_by_key = dict(new_product.samples.values_list("key", "pk")) if new_product else {}
    for sample in samples:
        if new_product and sample_ids_by_key.setdefault(sample.key, sample.pk) != sample.pk:
            raise FoodQCError(f"{new_product} would have two samples named “{sample.name}”. Rename one first.")
        resolver.edit_record(sample, product=new_product or sample.product, date=date or sample.date)
    resolver.save()
    return len(resolver.changes)
