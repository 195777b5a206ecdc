"""PNG masks of class numbers, alone or with an instance mask of region numbers."""

import io
import posixpath
import re
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from foodqc import limits
from foodqc.errors import FoodQCError, InvalidFileError
from foodqc.formats.annotations.common import ParsedAnnotation, ParsedShape
from foodqc.io.files import File
from foodqc.regions import raster
from foodqc.regions.labels import UNCLASSIFIED_LABEL

_MASK_DIRECTORY_NAMES = {"mask", "masks", "segmentationclass"}
_MASK_STEM_SUFFIX = re.compile(r"[_.-]mask$", re.IGNORECASE)
_COLOUR_FLAG = 1 << 24
"""Set in a mask value whose lower 24 bits are an RGB colour."""


def get_image_reference(file: File) -> str | None:
    """Return the path stem of the image that `file` masks, or None if its directory and name do not mark a mask."""
    if file.suffix != ".png":
        return None
    *directories, stem = posixpath.splitext(file.path)[0].split("/")
    image_stem = _MASK_STEM_SUFFIX.sub("", stem)
    for index, directory in enumerate(directories):
        if directory.lower() in _MASK_DIRECTORY_NAMES:
            return "/".join([*directories[index + 1 :], image_stem])
    return image_stem if image_stem != stem else None


def read_mask(class_file: File, image_reference: str, instance_file: File | None = None) -> ParsedAnnotation:
    """Return the annotation in a class mask. With only an instance mask, pass it as `class_file` too."""
    loader = partial(_load_shapes, class_file, instance_file, image_reference)
    return ParsedAnnotation(class_file, [image_reference], loader)


def read_mask_values(file: File) -> np.ndarray:
    """Return the stored values, of shape `(height, width)`, ignoring any palette or colour profile.

    Each colour of a colour image becomes one value above 2²⁴. Black and transparent pixels are 0.
    """
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(file.read()), formats=["PNG", "TIFF", "BMP"])
        if image.width * image.height > limits.IMAGE_PIXELS:
            raise Image.DecompressionBombError
        values = np.asarray(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise InvalidFileError(f"{file.path} is not a complete PNG, TIFF or BMP mask within the pixel limit.") from None
    if values.ndim == 3:
        return _merge_channels(values)
    return values.astype(np.uint8) if values.dtype == bool else values


def _merge_channels(pixels: np.ndarray) -> np.ndarray:
    channel_count = pixels.shape[2]
    is_visible = pixels[..., -1] > 0 if channel_count in (2, 4) else True
    colour_channels = (0, 1, 2) if channel_count > 2 else (0, 0, 0)
    red, green, blue = (pixels[..., channel].astype(np.int32) for channel in colour_channels)
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return red * is_visible
    return (_COLOUR_FLAG | red << 16 | green << 8 | blue) * (red + green + blue > 0) * is_visible


def _read_sized_mask(file: File, image_reference: str, width: int, height: int) -> np.ndarray:
    values = read_mask_values(file)
    if values.shape != (height, width):
        raise InvalidFileError(
            f"{file.path} is {values.shape[1]} × {values.shape[0]} px, but {image_reference} is {width} × {height} px."
        )
    return values


def _get_label(mask_value: int) -> str | int:
    return mask_value if mask_value < _COLOUR_FLAG else f"#{mask_value - _COLOUR_FLAG:06x}"


def _load_shapes(
    class_file: File, instance_file: File | None, image_reference: str, width: int, height: int
) -> Iterator[ParsedShape]:
    """Yield each instance with its majority class, and then each connected component of the remaining classes."""
    if class_file is instance_file:
        class_map = np.zeros((height, width), np.uint8)
    else:
        class_map = _read_sized_mask(class_file, image_reference, width, height)
    class_values = np.unique(class_map)
    if len(class_values) > limits.MASK_CLASSES:
        raise InvalidFileError(
            f"{class_file.path} has {len(class_values)} different values. "
            f"A mask has at most {limits.MASK_CLASSES} class numbers."
        )
    if instance_file:
        instance_map = _read_sized_mask(instance_file, image_reference, width, height)
        instance_map = np.searchsorted(np.union1d(instance_map, [0]), instance_map)  # Renumber consecutively.
        for instance in raster.polygonize_instances(instance_map):
            values, counts = np.unique(class_map[instance.window][instance.mask], return_counts=True)
            yield ParsedShape(_get_label(int(values[counts.argmax()])) or UNCLASSIFIED_LABEL, instance.shape)
        class_map = np.where(instance_map > 0, 0, class_map)
    for class_value in class_values[class_values > 0].tolist():
        for geometry in raster.polygonize_components(class_map == class_value):
            yield ParsedShape(_get_label(class_value), geometry)


def encode_png(class_map: np.ndarray) -> bytes:
    """Return `class_map`, a `(height, width)` array of uint8 or uint16, as a greyscale PNG."""
    return cv2.imencode(".png", class_map)[1].tobytes()


def parse_class_names(text: str) -> dict[int, str]:
    """Return names by class number from text such as `1=fat,2=lean`. Class 0 is the background, and is omitted."""
    names = {}
    for entry in filter(str.strip, text.split(",")):
        match = re.fullmatch(r"\s*(?P<number>\d{1,5})\s*=\s*(?P<name>\S.*?)\s*", entry)
        if match is None:
            raise FoodQCError(f"“{text}” should name class numbers like this: 1=fat,2=lean")
        names[int(match["number"])] = match["name"]
    names.pop(0, None)
    return names
