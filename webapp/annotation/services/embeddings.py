"""Requests, computes and evicts the image embeddings that assisted segmentation needs."""

import datetime as dt
from collections.abc import Sequence

from django.core.files.storage import default_storage
from django.utils import timezone

from foodqc.assist.prompts import Box
from foodqc.errors import InvalidFileError
from foodqc.imaging.read import read_image
from webapp.accounts.models import User
from webapp.annotation.job_kinds import EMBED
from webapp.annotation.models import Embedding
from webapp.annotation.selectors.embeddings import get_disabled_reason, list_pending_embeddings
from webapp.core.storage import write_file
from webapp.jobs.models import JobStatus
from webapp.jobs.schemas import EmptyParams
from webapp.jobs.services import enqueue_job
from webapp.studies.models import Image, Study

DECODER_STORAGE_NAME = "derived/sam2.1-tiny-decoder.onnx"
MAX_CACHED_EMBEDDINGS = 200
"""Each embedding takes 8 MB, so only the most recently requested ones are stored."""
REQUEST_LIFETIME = dt.timedelta(minutes=10)


def enqueue_embedding_job(study: Study, user: User | None) -> None:
    """Queue a job that computes the study's next pending embedding."""
    enqueue_job(study, user, EMBED, "Prepare assisted outlining", EmptyParams())


def request_embedding(study: Study, user: User, image: Image, window: Box, *, is_urgent: bool) -> None:
    """Record that `window` of `image` is needed, and queue a job unless it is ready. A request never lowers urgency."""
    updates: dict[str, object] = {"requested_at": timezone.now()}
    if is_urgent:
        updates["is_urgent"] = True
    embedding, _ = Embedding.objects.update_or_create(image=image, **window._asdict(), defaults=updates)
    if not embedding.is_ready:
        enqueue_embedding_job(study, user)


def prefetch_embeddings(study: Study, user: User, images: Sequence[Image]) -> None:
    """Request full-image embeddings of `images`, to be computed in the given order."""
    if get_disabled_reason(study):
        return
    for image in reversed(images):
        request_embedding(study, user, image, Box(0, 0, image.width, image.height), is_urgent=False)


def delete_expired_requests(study: Study) -> None:
    """Delete the pending embeddings that were last requested more than `REQUEST_LIFETIME` ago."""
    list_pending_embeddings(study).filter(requested_at__lt=timezone.now() - REQUEST_LIFETIME).delete()


def delete_completed_jobs(study: Study) -> None:
    """Delete the study's successful embedding jobs, of which there is one for each window."""
    study.jobs.filter(kind=EMBED.name, status=JobStatus.DONE).delete()


def ensure_decoder() -> None:
    """Export the ONNX decoder for the web server unless it is stored. For workers only, as it imports torch."""
    from foodqc.runtime import pretrained

    pretrained.locate_weights(pretrained.SAM)  # Missing weights fail here, before the slow import below.
    from foodqc.assist.encoder import export_decoder

    if not default_storage.exists(DECODER_STORAGE_NAME):
        write_file(DECODER_STORAGE_NAME, export_decoder())


def compute_embedding(embedding: Embedding) -> None:
    """Compute and store the features of `embedding`. For workers only. An unreadable image deletes the request."""
    from foodqc.assist.encoder import embed_image

    try:
        rgb = read_image(embedding.image.file, stretch=True).rgb
    except InvalidFileError:
        embedding.delete()
        raise
    window_rgb = rgb[embedding.top : embedding.bottom, embedding.left : embedding.right]
    write_file(embedding.storage_name, embed_image(window_rgb))
    Embedding.objects.filter(pk=embedding.pk, is_ready=False).update(is_ready=True, is_urgent=False)


def evict_embeddings() -> None:
    """Delete all but the `MAX_CACHED_EMBEDDINGS` most recently requested embeddings of the installation."""
    embeddings = Embedding.objects.filter(is_ready=True).select_related("image").order_by("-requested_at")
    for embedding in embeddings[MAX_CACHED_EMBEDDINGS:]:
        default_storage.delete(embedding.storage_name)
        embedding.delete()
