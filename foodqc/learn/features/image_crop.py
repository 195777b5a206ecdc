"""The pixels of a model input, from which features are extracted."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from shapely import Geometry, affinity

from foodqc.imaging.backdrop import find_specimen
from foodqc.imaging.preprocess import shrink_image
from foodqc.io.files import File
from foodqc.learn.data import ModelInput, RunContext
from foodqc.regions import raster

WORKING_SIZE_PX = 1024


@dataclass
class ImageCrop:
    """An image, or a rectangular part of one, with a mask of the input's pixels."""

    rgb: np.ndarray
    """Rows × columns × 3, uint8, with the longer side at most `WORKING_SIZE_PX`."""
    mask: np.ndarray | None
    """Rows × columns, boolean. None selects every pixel."""

    @cached_property
    def specimen_mask(self) -> np.ndarray | None:
        """`mask`, or without one the pixels of a specimen on a plain backdrop. None if that selects nothing."""
        mask = find_specimen(self.rgb) if self.mask is None else self.mask
        return mask if mask is not None and mask.any() else None

    @cached_property
    def specimen_crop(self) -> "ImageCrop":
        """The bounding box of `specimen_mask`."""
        mask = self.specimen_mask
        if mask is None:
            return ImageCrop(self.rgb, None)
        rows = np.flatnonzero(mask.any(axis=1))
        columns = np.flatnonzero(mask.any(axis=0))
        window = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return ImageCrop(np.ascontiguousarray(self.rgb[window]), mask[window])

    def limit_size(self, max_size_px: int) -> "ImageCrop":
        """Return the crop with its longer side at most `max_size_px`. A mask that becomes empty is dropped."""
        mask = None if self.mask is None else shrink_image(self.mask.astype(np.uint8) * 255, max_size_px) > 127
        return ImageCrop(shrink_image(self.rgb, max_size_px), mask if mask is not None and mask.any() else None)


def crop_region(
    file: File, region: Geometry, white_level: int, max_size_px: int, margin_fraction: float = 0
) -> ImageCrop:
    """Return the bounding box of `region`, extended on every side by `margin_fraction` of its longer side."""
    from foodqc.imaging.read import read_image  # Deferred, so that networks can be imported without libvips.

    image = read_image(file, white_level=white_level)
    left, top, right, bottom = region.bounds
    margin_px = margin_fraction * max(right - left, bottom - top)
    left = max(0, int(left - margin_px))
    top = max(0, int(top - margin_px))
    rgb = image.rgb[top : math.ceil(bottom + margin_px), left : math.ceil(right + margin_px)]
    mask = raster.to_mask(affinity.translate(region, -left, -top), rgb.shape[1], rgb.shape[0])
    return ImageCrop(np.ascontiguousarray(rgb), mask if mask.any() else ~mask).limit_size(max_size_px)


def load_crop(model_input: ModelInput, context: RunContext) -> ImageCrop:
    """Decode the image or region of `model_input` at the working size."""
    from foodqc.imaging.read import read_image

    if model_input.region is not None:
        return crop_region(model_input.file, model_input.region, context.white_level, WORKING_SIZE_PX)
    image = read_image(model_input.file, max_size_px=WORKING_SIZE_PX, white_level=context.white_level)
    return ImageCrop(image.rgb, image.opaque_mask)
