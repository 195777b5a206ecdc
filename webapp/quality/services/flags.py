"""Flags images and clears flags."""

from collections.abc import Mapping

from django.db import transaction

from webapp.accounts.models import User
from webapp.quality.models import Flag
from webapp.studies.services.history import log_change


def flag_images(reasons_by_image_id: Mapping[int, str]) -> None:
    """Flag each image that has never been flagged. An image that an expert has cleared stays cleared."""
    flags = [Flag(image_id=image_id, reason=reason) for image_id, reason in reasons_by_image_id.items()]
    Flag.objects.bulk_create(flags, ignore_conflicts=True)


@transaction.atomic
def clear_flag(flag: Flag, user: User) -> None:
    """Record that `user` judged the flagged image usable."""
    Flag.objects.filter(pk=flag.pk).update(cleared_by=user)
    summary = f"Judged “{flag.image}” usable, though flagged as {flag}"
    log_change(flag.image.study, user, "cleared", summary, kind="image", record_id=flag.image_id)
