"""The plant tissue paper's segmentation: an element is any area that the skeleton of the cell walls encloses."""

import cv2
import numpy as np
from shapely import MultiPolygon

from foodqc.imaging.thresholds import compute_otsu_threshold
from foodqc.measure.settings import TissueSettings
from foodqc.regions.raster import polygonize_instances

_LUMINANCE_WEIGHTS = (0.21, 0.72, 0.07)
_PADDING_PX = 24


def find_elements(rgb: np.ndarray, settings: TissueSettings | None = None) -> list[MultiPolygon]:
    """Return the cells and intercellular spaces of a micrograph, unclassified."""
    from skimage.morphology import skeletonize

    settings = settings or TissueSettings()
    grey = cv2.transform(rgb, np.array([_LUMINANCE_WEIGHTS]))
    if settings.blur_px:
        grey = cv2.GaussianBlur(grey, (0, 0), settings.blur_px)
    dark_mask = grey <= (settings.level or compute_otsu_threshold(np.bincount(grey.ravel(), minlength=256)))
    # Without padding, thinning would retract the walls from the image border and merge the elements there.
    wall_mask = np.pad(dark_mask if settings.walls == "dark" else ~dark_mask, _PADDING_PX, "edge")
    enclosed_mask = ~skeletonize(wall_mask)[_PADDING_PX:-_PADDING_PX, _PADDING_PX:-_PADDING_PX]

    _, ids, statistics, _ = cv2.connectedComponentsWithStats(enclosed_mask.view(np.uint8), connectivity=4)
    is_element = statistics[:, cv2.CC_STAT_AREA] >= settings.min_area_px
    if not settings.keep_border:
        is_element[np.concatenate([ids[0], ids[-1], ids[:, 0], ids[:, -1]])] = False
    is_element[0] = False
    consecutive_ids = (np.cumsum(is_element) * is_element).astype(np.int32)
    return [instance.shape for instance in polygonize_instances(consecutive_ids[ids])]
