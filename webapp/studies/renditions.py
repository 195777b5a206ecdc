"""Thumbnails, previews and zoom tiles of images. Each can be regenerated from the original."""

import zipfile
from collections.abc import Iterable

import cv2
import numpy as np
from django.core.files.storage import default_storage
from django.http import Http404
from shapely import Geometry

from foodqc.imaging.preprocess import resize_longer_side, shrink_image
from foodqc.imaging.read import read_image
from foodqc.imaging.renditions import TILE_SIZE_PX, build_tile_archive, encode_jpeg
from foodqc.regions.overlay import draw_boundaries
from foodqc.schema import JsonObject
from webapp.core.storage import read_file, write_file
from webapp.studies.models import Image, Study

THUMBNAIL_SIZE_PX = 320
PREVIEW_SIZE_PX = 1600
MIN_OVERLAY_SIZE_PX = 900
TILE_ARCHIVE_NAME = "tiles.zip"


def _store_jpeg(image: Image, rgb: np.ndarray, size_px: int) -> bytes:
    content = encode_jpeg(shrink_image(rgb, size_px))
    write_file(image.get_derived_storage_name(f"{size_px}.jpg"), content)
    return content


def _get_or_create_jpeg(image: Image, size_px: int) -> bytes:
    if content := read_file(image.get_derived_storage_name(f"{size_px}.jpg")):
        return content
    return _store_jpeg(image, read_image(image.file, max_size_px=size_px, stretch=True).rgb, size_px)


def store_thumbnail(image: Image, rgb: np.ndarray) -> None:
    """Store the thumbnail of `image` from its already decoded pixels `rgb`."""
    _store_jpeg(image, rgb, THUMBNAIL_SIZE_PX)


def get_thumbnail(image: Image) -> bytes:
    """Return a JPEG whose longer side is at most `THUMBNAIL_SIZE_PX`, generating it if it is not stored."""
    return _get_or_create_jpeg(image, THUMBNAIL_SIZE_PX)


def get_preview(image: Image) -> bytes:
    """Return a JPEG whose longer side is at most `PREVIEW_SIZE_PX`, generating it if it is not stored."""
    return _get_or_create_jpeg(image, PREVIEW_SIZE_PX)


def render_overlay(image: Image, shapes: Iterable[tuple[Geometry, str]]) -> np.ndarray:
    """Return the RGB preview with the boundary of each (geometry in original pixels, hex colour) drawn on it."""
    rgb = cv2.imdecode(np.frombuffer(get_preview(image), np.uint8), cv2.IMREAD_COLOR_RGB)
    rgb = resize_longer_side(rgb, max(MIN_OVERLAY_SIZE_PX, *rgb.shape))
    return draw_boundaries(rgb, rgb.shape[1] / image.width, shapes)


def store_tiles(image: Image) -> None:
    """Generate and store the archive of zoom tiles."""
    archive = build_tile_archive(read_image(image.file, stretch=True).rgb)
    write_file(image.get_derived_storage_name(TILE_ARCHIVE_NAME), archive)


def read_tile(image: Image, tile_name: str) -> bytes:
    """Return the JPEG tile `tile_name` ("LEVEL-COLUMN-ROW"), or raise `Http404`."""
    storage_name = image.get_derived_storage_name(TILE_ARCHIVE_NAME)
    try:
        with default_storage.open(storage_name) as stream, zipfile.ZipFile(stream) as archive:
            return archive.read(next(name for name in archive.namelist() if name.endswith(f"/{tile_name}.jpg")))
    except FileNotFoundError, StopIteration:
        raise Http404(f"There is no tile {tile_name}.") from None


def build_viewer_source(study: Study, image: Image) -> JsonObject:
    """Return the configuration of the browser's image viewer, which shows the preview until the tiles exist."""
    image_url = study.get_url("image", image.pk)
    return {
        "width": image.width,
        "height": image.height,
        "pxPerMm": image.px_per_mm,
        "tileSize": TILE_SIZE_PX,
        "tiles": f"{image_url}tiles/{{z}}-{{x}}-{{y}}.jpg" if image.tiled else None,
        "preview": study.get_url("preview", image.pk),
    }
