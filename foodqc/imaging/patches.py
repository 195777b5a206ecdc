"""Selection of square windows and patches from an image."""

from itertools import product

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.imaging.preprocess import resize_image

Window = tuple[slice, slice]
"""The rows and the columns of a rectangular part of an image."""


def get_five_field_windows(height: int, width: int, size_px: int) -> list[Window]:
    """Return squares of `size_px` at the image centre and against the middle of each edge. They may overlap."""
    if size_px > min(height, width):
        raise FoodQCError(f"The image is {width} × {height} px, too small for fields of {size_px} px.")
    top = (height - size_px) // 2
    left = (width - size_px) // 2
    corners = [(top, left), (0, left), (height - size_px, left), (top, 0), (top, width - size_px)]
    return [(slice(row, row + size_px), slice(column, column + size_px)) for row, column in corners]


def extract_inner_patches(rgb: np.ndarray, mask: np.ndarray | None, size_px: int, max_count: int) -> np.ndarray:
    """Return up to `max_count` evenly spaced, non-overlapping squares that lie entirely inside `mask`.

    The shape is patches × `size_px` × `size_px` × 3. If no square fits, the only patch is the resized image.
    """
    tops, lefts = (range(length % size_px // 2, length - size_px + 1, size_px) for length in rgb.shape[:2])
    windows = [np.s_[top : top + size_px, left : left + size_px] for top, left in product(tops, lefts)]
    inner_windows = [window for window in windows if mask is None or mask[window].all()]
    indices = np.linspace(0, len(inner_windows) - 1, min(max_count, len(inner_windows))).round().astype(int)
    patches = [rgb[inner_windows[index]] for index in indices]
    return np.stack(patches or [resize_image(rgb, size_px, size_px)])
