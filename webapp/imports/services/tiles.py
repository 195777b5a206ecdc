"""Queueing the generation of zoom tiles."""

from webapp.accounts.models import User
from webapp.imports.job_kinds import GENERATE_TILES
from webapp.imports.schemas import TileParams
from webapp.imports.selectors import list_untiled_images
from webapp.jobs.services import enqueue_job
from webapp.studies.models import Image, Study


def enqueue_missing_tiles(study: Study, user: User | None, after_image_id: int = 0) -> None:
    """Queue a tile job if any image with an id above `after_image_id` has no tiles."""
    if list_untiled_images(study, after_image_id).exists():
        params = TileParams(after_image_id=after_image_id)
        enqueue_job(study, user, GENERATE_TILES, "Prepare photos for zooming", params)


def mark_image_tiled(image: Image) -> None:
    """Record that the tiles of `image` are stored."""
    Image.objects.filter(pk=image.pk).update(tiled=True)
