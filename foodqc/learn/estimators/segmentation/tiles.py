"""Division of an image into overlapping tiles, so that a network's memory use does not grow with the image's size."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from foodqc.imaging.patches import Window

ScaleFactors = tuple[float, float]
"""The original image's size over its working size: in height, then in width."""


class Tile(NamedTuple):
    """One tile, in pixels at the working scale."""

    window: Window
    """The network's input."""
    core: Window
    """The part of `window` whose predictions are used. The cores cover each pixel of the image once."""


def iterate_tiles(height: int, width: int, size_px: int, margin_px: int) -> Iterator[Tile]:
    """Yield tiles of at most `size_px`. Each extends `margin_px` beyond its core, except at the image border."""

    def split_axis(length: int) -> list[tuple[slice, slice]]:
        stride = length if length <= size_px else size_px - 2 * margin_px
        cores = [slice(start, min(start + stride, length)) for start in range(0, length, stride)]
        return [(slice(max(0, core.start - margin_px), min(length, core.stop + margin_px)), core) for core in cores]

    for (rows, core_rows), (columns, core_columns) in product(split_axis(height), split_axis(width)):
        yield Tile((rows, columns), (core_rows, core_columns))


def pad_to_multiple(rgb: np.ndarray, multiple_px: int = 32) -> np.ndarray:
    """Extend the bottom and the right of `rgb` by reflection, until both sides are multiples of `multiple_px`."""
    return np.pad(rgb, [(0, -rgb.shape[0] % multiple_px), (0, -rgb.shape[1] % multiple_px), (0, 0)], "symmetric")


def scale_window(window: Window, factors: ScaleFactors) -> Window:
    """Return `window` in pixels of the original image."""
    rows, columns = (
        slice(round(axis.start * factor), round(axis.stop * factor))
        for axis, factor in zip(window, factors, strict=True)
    )
    return rows, columns


def upsample_core(values: np.ndarray, tile: Tile, factors: ScaleFactors) -> np.ndarray:
    """Interpolate `values`, a map over `tile.window`, at the original image's pixels within `tile.core`."""
    rows, columns = scale_window(tile.core, factors)
    y_factor, x_factor = factors
    y_offset = (rows.start + 0.5) / y_factor - 0.5 - tile.window[0].start
    x_offset = (columns.start + 0.5) / x_factor - 0.5 - tile.window[1].start
    return cv2.warpAffine(
        np.ascontiguousarray(values),
        np.array([[1 / x_factor, 0, x_offset], [0, 1 / y_factor, y_offset]]),
        (columns.stop - columns.start, rows.stop - rows.start),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
