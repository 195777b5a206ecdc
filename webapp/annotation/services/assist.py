"""Assisted segmentation from clicks. The web server runs only the small decoder; workers compute the embeddings."""

from functools import cache, lru_cache

from django.core.files.storage import default_storage
from shapely import MultiPolygon

from foodqc.assist.decoder import Decoder, Features, load_features
from foodqc.assist.prompts import Box, Prompt
from foodqc.assist.windows import choose_object_window, choose_view_window, find_reusable_window
from foodqc.regions.shapes import to_coordinates
from webapp.accounts.models import User
from webapp.annotation.models import Embedding
from webapp.annotation.schemas import AssistState, Suggestion
from webapp.annotation.selectors.embeddings import get_disabled_reason
from webapp.annotation.services.embeddings import DECODER_STORAGE_NAME, request_embedding
from webapp.studies.models import Image, Study


@cache
def _load_decoder() -> Decoder:
    with default_storage.open(DECODER_STORAGE_NAME) as stream:
        return Decoder(stream.read())


@lru_cache(maxsize=2)
def _load_stored_features(storage_name: str) -> Features:
    with default_storage.open(storage_name) as stream:
        return load_features(stream.read())


def _segment_object(image: Image, embedding: Embedding | None, prompt: Prompt) -> MultiPolygon | None:
    if embedding is None:
        return None
    try:
        return _load_decoder().segment_object(_load_stored_features(embedding.storage_name), embedding.box, prompt)
    except FileNotFoundError:
        image.embeddings.update(is_ready=False)  # Derived files may be deleted at any time.
        return None


def suggest_geometry(study: Study, user: User, image: Image, viewport: Box, prompt: Prompt) -> Suggestion:
    """Return the best geometry for `prompt` that the stored embeddings give, and request a better embedding if needed.

    `viewport` is the visible part of the image, in pixels. An empty `prompt` only prepares the viewport's embedding.
    """
    embeddings = {embedding.box: embedding for embedding in image.embeddings.all()}
    disabled_reason = get_disabled_reason(study)
    has_prompt = bool(prompt.include or prompt.box)
    if has_prompt:
        prompt_bounds = prompt.bounds
    else:
        prompt_bounds = viewport.get_centred_window(viewport.size / 2, image.width, image.height)

    def get_or_request_embedding(window: Box) -> Embedding | None:
        if not window.contains(prompt_bounds):
            window = Box(0, 0, image.width, image.height)
        window = find_reusable_window(list(embeddings), window, prompt_bounds) or window
        if window in embeddings and embeddings[window].is_ready:
            return embeddings[window]
        if not disabled_reason:
            request_embedding(study, user, image, window, is_urgent=True)
        return None

    def find_fallback_embedding() -> Embedding | None:
        ready_windows = (window for window, embedding in embeddings.items() if embedding.is_ready)
        usable_windows = [window for window in ready_windows if window.contains(prompt_bounds)]
        return embeddings[min(usable_windows, key=lambda window: window.size)] if usable_windows else None

    best_embedding = get_or_request_embedding(choose_view_window(viewport, image.width, image.height))
    shape = _segment_object(image, best_embedding or find_fallback_embedding(), prompt) if has_prompt else None
    if best_embedding and shape:
        object_window = choose_object_window(
            Box(*shape.bounds), prompt_bounds, best_embedding.box, image.width, image.height
        )
        if object_window:
            best_embedding = get_or_request_embedding(object_window)
            shape = _segment_object(image, best_embedding, prompt) or shape

    if best_embedding is not None and (shape is not None or not has_prompt):
        state = AssistState.READY
    else:
        state = AssistState.DISABLED if disabled_reason else AssistState.PREPARING
    return Suggestion(state, disabled_reason, None if shape is None else to_coordinates(shape))
