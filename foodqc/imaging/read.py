"""The image reader. Every image is returned upright, in sRGB, with eight bits per channel."""

import io
import logging
import warnings
from dataclasses import dataclass

import cv2
import numpy as np
import pyvips

from foodqc import limits
from foodqc.errors import InvalidFileError
from foodqc.imaging.preprocess import shrink_image
from foodqc.io.files import RAW_SUFFIXES, File

logging.getLogger("pyvips").setLevel(logging.ERROR)
pyvips.cache_set_max(0)  # Each image is read once, so the operation cache would only keep its bytes in memory.

_SIGNATURES = {
    "jpeg": (0, (b"\xff\xd8\xff",)),
    "png": (0, (b"\x89PNG",)),
    "tiff": (0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
    "webp": (8, (b"WEBP",)),
    "bmp": (0, (b"BM",)),
    "heic": (4, (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")),
}
"""For each format, the offset of its magic bytes and their possible values."""
_FIRST_TRANSPOSING_ORIENTATION = 5
"""EXIF orientations 5 to 8 swap the width and the height."""


@dataclass(frozen=True)
class DecodedImage:
    """The pixels of an image file, and the properties of its original."""

    rgb: np.ndarray
    """Height × width × 3, uint8 sRGB. Transparent pixels are black."""
    opaque_mask: np.ndarray | None
    """Height × width, bool; None when no pixel is transparent."""
    width: int
    height: int
    """`width` and `height` are the upright size of the original, regardless of any downscaling."""
    white_level: int
    """For an image of more than 8 bits per channel, the smallest 2ⁿ − 1 that holds its values. Otherwise 0."""


def read_image(
    file: File, *, max_size_px: int | None = None, white_level: int = 0, stretch: bool = False, scale: float = 1
) -> DecodedImage:
    """Decode `file`. The error for a damaged or oversized file names its path.

    Args:
        max_size_px: The image is downscaled until its longer side is at most this.
        white_level: The 16-bit value that maps to 255; 0 uses the image's own. Pass the same value for every image of
            a study, so that their brightness is comparable.
        stretch: Map the range of values in a 16-bit image to the full 8-bit range, for display.
        scale: The factor by which the caller will downscale the result. A JPEG may then be decoded at a reduced size.
    """
    data = file.read()
    try:
        image, size = _open_image(data, file, max_size_px, scale)
        return _convert_to_srgb(image, size, max_size_px, white_level, stretch)
    except (pyvips.Error, OSError, ValueError, EOFError, SyntaxError, RuntimeError):
        raise InvalidFileError(f"{file.path} is damaged or truncated. Copy it again from its source.") from None


def _check_pixel_count(file: File, width: int, height: int) -> None:
    if width * height > limits.IMAGE_PIXELS:
        raise InvalidFileError(
            f"{file.path} has {width * height / 1e6:,.0f} megapixels; the limit is {limits.IMAGE_PIXELS // 10**6}."
        )


def _detect_format(data: bytes) -> str | None:
    for image_format, (offset, signatures) in _SIGNATURES.items():
        if data.startswith(signatures, offset):
            return image_format
    return None


def _open_image(data: bytes, file: File, max_size_px: int | None, scale: float) -> tuple[pyvips.Image, tuple[int, int]]:
    """Return the upright image, and the upright width and height of the original."""
    image_format = _detect_format(data)
    if file.suffix in RAW_SUFFIXES and image_format != "jpeg":
        image = _open_raw(data, file)
    elif image_format is None:
        raise InvalidFileError(f"{file.path} is not a JPEG, PNG, TIFF, WebP, BMP, HEIC or camera raw image.")
    elif image_format == "bmp":
        image = _open_bmp(data, file)
    elif image_format == "heic":
        image = _open_heic(data, file)
    else:
        image = getattr(pyvips.Image, f"{image_format}load_buffer")(data, fail_on="error", memory=True)
    size = image.width, image.height
    _check_pixel_count(file, *size)
    orientation = image.get("orientation") if image.get_typeof("orientation") else 1
    if image_format == "jpeg":
        shrink_factor = _choose_jpeg_shrink_factor(size, max_size_px or max(size) * scale)
        access_options = {"access": "sequential"} if orientation == 1 else {"memory": True}
        image = pyvips.Image.jpegload_buffer(data, fail_on="error", shrink=shrink_factor, **access_options)
    return image.autorot(), size[::-1] if orientation >= _FIRST_TRANSPOSING_ORIENTATION else size


def _choose_jpeg_shrink_factor(size: tuple[int, int], min_size_px: float) -> int:
    """Return the largest shrink-on-load factor that leaves the longer side at least `min_size_px`."""
    for factor in (8, 4, 2):
        if max(size) >= min_size_px * factor and min(size) >= factor:
            return factor
    return 1


def _create_vips_image(pixels: np.ndarray, icc_profile: bytes | None = None) -> pyvips.Image:
    is_grey = pixels.ndim == 2 or pixels.shape[2] < 3
    image = pyvips.Image.new_from_array(pixels, interpretation="b-w" if is_grey else "srgb").copy()
    if icc_profile:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", icc_profile)
    return image


def _open_bmp(data: bytes, file: File) -> pyvips.Image:
    from PIL import BmpImagePlugin, Image

    bitmap = BmpImagePlugin.BmpImageFile(io.BytesIO(data))
    _check_pixel_count(file, *bitmap.size)
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return _create_vips_image(np.asarray(bitmap.convert("RGBA" if bitmap.mode == "RGBA" else "RGB")))


def _open_heic(data: bytes, file: File) -> pyvips.Image:
    try:
        import pillow_heif
    except ImportError:
        raise InvalidFileError(f"{file.path} is HEIC. To read it, run: pip install pillow-heif") from None
    heif = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=True)
    _check_pixel_count(file, *heif.size)
    return _create_vips_image(np.ascontiguousarray(heif), heif.info.get("icc_profile"))


def _open_raw(data: bytes, file: File) -> pyvips.Image:
    try:
        import rawpy
    except ImportError:
        raise InvalidFileError(f"{file.path} is a camera raw file. To read it, run: pip install rawpy") from None
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            _check_pixel_count(file, raw.sizes.width, raw.sizes.height)
            # The sRGB curve with fixed exposure, because automatic brightness would differ between images.
            pixels = raw.postprocess(use_camera_wb=True, no_auto_bright=True, gamma=(2.4, 12.92))
    except rawpy.LibRawError:
        raise InvalidFileError(f"{file.path} is damaged, or from a camera that LibRaw does not support.") from None
    return _create_vips_image(pixels)


def _cast_to_16_bit(image: pyvips.Image) -> pyvips.Image:
    """Convert the floating-point, signed and 32-bit samples that scientific cameras and ImageJ write."""
    max_value = image.max()
    if image.format in ("float", "double") and max_value <= 1:
        image = image * 65535
    elif max_value > 65535:
        image = image * (65535 / 2 ** np.ceil(np.log2(max_value)))
    return image.cast("ushort").copy(interpretation="rgb16" if image.bands >= 3 else "grey16")


def _scale_to_8_bit(pixels: np.ndarray, white_level: int, stretch: bool) -> tuple[np.ndarray, int]:
    """Return 16-bit `pixels` as uint8, and the white level detected from their values."""
    max_value = int(pixels.max())
    detected_white_level = (1 << max(max_value.bit_length(), 1)) - 1
    low = int(pixels.min()) if stretch and pixels.min() < max_value else 0
    high = max(max_value, 1) if stretch else white_level or detected_white_level
    gain = 255 / (high - low)
    return cv2.convertScaleAbs(pixels, alpha=gain, beta=-low * gain), detected_white_level


def _convert_to_srgb(
    image: pyvips.Image, size: tuple[int, int], max_size_px: int | None, white_level: int, stretch: bool
) -> DecodedImage:
    if image.coding != "none" or image.interpretation in ("lab", "labs", "labq"):
        image = image.colourspace("srgb")
    if image.format not in ("uchar", "ushort"):
        image = _cast_to_16_bit(image)
    is_16_bit = image.format == "ushort"
    if image.get_typeof("icc-profile-data") or image.interpretation == "cmyk":
        image = image.icc_transform("srgb", embedded=True, intent="relative", depth=16 if is_16_bit else 8)

    pixels = image.numpy().reshape(image.height, image.width, image.bands)
    channel_count = 3 if image.bands >= 3 else 1
    colour = np.ascontiguousarray(pixels[..., :channel_count])
    detected_white_level = 0
    if is_16_bit:
        colour, detected_white_level = _scale_to_8_bit(colour, white_level, stretch)
    rgb = colour if channel_count == 3 else cv2.cvtColor(colour, cv2.COLOR_GRAY2RGB)

    opaque_mask = None
    if image.bands > channel_count:
        alpha = pixels[..., channel_count]
        alpha = (alpha >> 8 if is_16_bit else alpha).astype(np.uint8)
        if alpha.min() < 255:
            rgb = cv2.multiply(rgb, cv2.merge([alpha] * 3), scale=1 / 255)
            opaque_mask = shrink_image(alpha, max_size_px) > 127
    return DecodedImage(shrink_image(rgb, max_size_px), opaque_mask, *size, detected_white_level)
