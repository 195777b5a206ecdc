"""Encoded copies of an image for the browser. They contain no metadata."""

import cv2
import numpy as np
import pyvips

TILE_SIZE_PX = 512


def encode_jpeg(rgb: np.ndarray, quality: int = 88) -> bytes:
    """Return `rgb` as a JPEG file. `quality` is from 0 to 100."""
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def build_tile_archive(rgb: np.ndarray) -> bytes:
    """Return a Zoomify pyramid as one uncompressed ZIP, whose entry names end in `<zoom>-<x>-<y>.jpg`."""
    image = pyvips.Image.new_from_array(rgb, interpretation="srgb")
    return image.dzsave_buffer(layout="zoomify", tile_size=TILE_SIZE_PX, container="zip", Q=90, keep="none")
