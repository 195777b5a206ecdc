"""Segmentation of a single specimen from a uniform backdrop, such as a white sheet or black cloth."""

import cv2
import numpy as np

from foodqc.imaging.preprocess import shrink_image

_BACKDROP_TOLERANCE_LEVELS = 14
_MIN_UNIFORM_BORDER_FRACTION = 0.6
_MIN_IMAGE_SIZE_PX = 16
_WORKING_SIZE_PX = 640


def find_specimen(rgb: np.ndarray) -> np.ndarray | None:
    """Return the specimen's bool mask with its holes filled, or None when the food fills the frame.

    A backdrop is detected when most of the image border has one colour and the pixels that differ from that colour
    form one large component. Many small components, such as the pores of a uniform crumb, are not a specimen.
    """
    border_pixels = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]]).astype(np.int16)[::3]
    backdrop_colour = np.median(border_pixels, axis=0)
    uniform_fraction = (np.abs(border_pixels - backdrop_colour).max(axis=1) <= _BACKDROP_TOLERANCE_LEVELS).mean()
    if min(rgb.shape[:2]) < _MIN_IMAGE_SIZE_PX or uniform_fraction < _MIN_UNIFORM_BORDER_FRACTION:
        return None

    tolerance = 1.5 * _BACKDROP_TOLERANCE_LEVELS
    small_rgb = shrink_image(rgb, _WORKING_SIZE_PX)
    backdrop_mask = cv2.inRange(small_rgb, backdrop_colour - tolerance, backdrop_colour + tolerance)
    foreground_mask = cv2.morphologyEx(~backdrop_mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(foreground_mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(contour) for contour in contours])
    if not contours or areas.max() < max(0.9 * areas.sum(), 0.003 * foreground_mask.size):
        return None

    specimen_mask = cv2.drawContours(np.zeros_like(foreground_mask), contours, int(areas.argmax()), 255, cv2.FILLED)
    # A network of cell walls that encloses backdrop-coloured cells is a structure that fills the frame.
    if (backdrop_mask[specimen_mask > 0] > 0).mean() > 0.5 or (specimen_mask > 0).mean() > 0.97:
        return None
    return cv2.resize(specimen_mask, rgb.shape[1::-1], interpolation=cv2.INTER_LINEAR) > 127
