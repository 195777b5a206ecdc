"""Preprocessing steps that several methods share. Images are uint8, height × width, and RGB unless stated."""

import cv2
import numpy as np

ORIENTATION_COUNT = 8


def shrink_image(image: np.ndarray, max_size_px: int | None) -> np.ndarray:
    """Downscale `image` so that its longer side is at most `max_size_px`. It is never upscaled."""
    if not max_size_px or max(image.shape[:2]) <= max_size_px:
        return image
    return resize_longer_side(image, max_size_px)


def resize_longer_side(image: np.ndarray, size_px: int) -> np.ndarray:
    """Resize `image` so that its longer side is exactly `size_px`, preserving the aspect ratio."""
    height, width = image.shape[:2]
    factor = size_px / max(height, width)
    return resize_image(image, max(1, round(width * factor)), max(1, round(height * factor)))


def resize_image(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize `image`, by area averaging when downscaling and by bicubic interpolation otherwise."""
    is_downscaling = width * height < image.shape[0] * image.shape[1]
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if is_downscaling else cv2.INTER_CUBIC)


def to_grey(rgb: np.ndarray) -> np.ndarray:
    """Return Rec. 601 luma, as MATLAB's `rgb2gray` and ImageJ's weighted conversion do."""
    return rgb if rgb.ndim == 2 else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """Return CIE L*a*b* under D65, as float32."""
    return cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)


def estimate_shading(grey: np.ndarray, window_fraction: float, mask: np.ndarray | None = None) -> np.ndarray:
    """Estimate the slowly varying illumination of `grey` by downscaling, median filtering and upscaling.

    The filter's width is `window_fraction` of the longer side. A median ignores dark patches of up to half the
    window's area, so a large pore is not mistaken for a shadow. Pixels outside `mask` are inpainted first.
    """
    small = grey
    if min(grey.shape) > 512:
        small = cv2.resize(grey, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)
    small = shrink_image(small, 96)
    if mask is not None:
        valid_mask = resize_image(mask.astype(np.uint8) * 255, *small.shape[::-1]) == 255
        if valid_mask.any():
            small = cv2.inpaint(small, (~valid_mask).astype(np.uint8), 3, cv2.INPAINT_TELEA)
    window_px = max(3, int(max(small.shape) * window_fraction) | 1)
    illumination = cv2.blur(cv2.medianBlur(small, window_px), (5, 5), borderType=cv2.BORDER_REPLICATE)
    return cv2.resize(illumination, grey.shape[::-1], interpolation=cv2.INTER_LINEAR)


def orient_image(image: np.ndarray, orientation: int) -> np.ndarray:
    """Rotate `image` by `orientation` % 4 quarter turns. Orientations 4 to 7 are mirrored first."""
    mirrored = image[:, ::-1] if orientation >= 4 else image
    return np.ascontiguousarray(np.rot90(mirrored, orientation % 4))


def centre_on_black(rgb: np.ndarray, mask: np.ndarray | None, size_px: int) -> np.ndarray:
    """Return a square of `size_px` with the centroid of `mask` at its centre, and black outside `mask`.

    The square spans at least the image's longer side, so that specimens keep their relative sizes.
    """
    if mask is None:
        mask = np.ones(rgb.shape[:2], bool)
    moments = cv2.moments(mask.astype(np.uint8))
    x = moments["m10"] / moments["m00"]
    y = moments["m01"] / moments["m00"]
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    radius_px = max(x - left, left + width - x, y - top, top + height - y)
    canvas_px = round(max(*mask.shape, 2 * radius_px))
    centre = (canvas_px - 1) / 2
    translation = np.array([[1, 0, round(centre - x)], [0, 1, round(centre - y)]], np.float32)
    centred = cv2.warpAffine(rgb * mask[..., None], translation, (canvas_px, canvas_px), flags=cv2.INTER_NEAREST)
    return resize_image(centred, size_px, size_px)
