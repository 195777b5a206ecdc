"""Porosity and pore sizes: sharpen, correct the shading, threshold, and measure the dark components."""

from dataclasses import dataclass

import cv2
import numpy as np

from foodqc.errors import FoodQCError
from foodqc.imaging.backdrop import find_specimen
from foodqc.imaging.patches import Window, get_five_field_windows
from foodqc.imaging.preprocess import estimate_shading, shrink_image, to_grey
from foodqc.imaging.thresholds import compute_intermodes_threshold, compute_otsu_threshold
from foodqc.measure.settings import PoreSettings

SIZE_CLASSES_MM2 = ((0.01, 0.1), (0.1, 1.0), (1.0, 5.0))
_MIN_CONTRAST_FRACTION = 0.04
"""Dark pixels with less contrast than this fraction of the mean brightness are treated as noise."""
_LEVEL_OFFSET = 255
"""Added to the difference between image and shading, so that −255 to 255 is stored as levels 0 to 510."""
_LEVEL_COUNT = 511
_NO_PORES_THRESHOLD = -1
_PORE_TINT = (0, 110, 255)
_EXCLUDED_GREY = 90

PoreValues = dict[str, float | None]
"""Measurements by name. The names end in their unit, which depends on whether the scale is known."""


@dataclass(frozen=True)
class PoreField:
    """The pores within one window of an image. The arrays cover that window."""

    window: Window
    measured_mask: np.ndarray | None
    """The pixels that were measured; None when all were."""
    component_map: np.ndarray
    """The id of each pixel's dark component, or 0."""
    is_pore: np.ndarray
    """For each component id, whether the component is large enough to be a pore."""
    areas_px: np.ndarray

    @property
    def mask(self) -> np.ndarray:
        """The bool mask of the pores."""
        return self.is_pore[self.component_map]

    def compute_values(self, px_per_mm: float | None) -> PoreValues:
        """Return the field's measurements, in mm² if `px_per_mm` is given and otherwise in pixels."""
        measured_px = self.component_map.size if self.measured_mask is None else int(self.measured_mask.sum())
        unit = "mm2" if px_per_mm else "px"
        px_per_unit = px_per_mm**2 if px_per_mm else 1.0
        areas = self.areas_px / px_per_unit
        values = {
            "porosity_pct": 100 * float(self.areas_px.sum()) / measured_px,
            "pore_count": len(areas),
            f"mean_pore_area_{unit}": float(areas.mean()) if len(areas) else None,
            f"median_pore_area_{unit}": float(np.median(areas)) if len(areas) else None,
            f"measured_area_{unit}": measured_px / px_per_unit,
        }
        if px_per_mm:
            values["pores_per_cm2"] = 100 * len(areas) * px_per_unit / measured_px
            for low, high in SIZE_CLASSES_MM2:
                values[f"pores_{low:g}_to_{high:g}_mm2"] = int(((areas >= low) & (areas < high)).sum())
        return values


def find_pores(
    rgb: np.ndarray, settings: PoreSettings | None = None, opaque_mask: np.ndarray | None = None
) -> list[PoreField]:
    """Return the 8-connected pores of the full image, or of each of its five fields if `settings.region_px` is set.

    Only pixels in `opaque_mask` are measured. Without it, a uniform backdrop is excluded if `settings` says so.
    """
    settings = settings or PoreSettings()
    grey = to_grey(rgb)
    mask = opaque_mask
    if mask is None and settings.skip_backdrop and rgb.ndim == 3:
        mask = _find_porous_specimen(rgb, grey)
    height, width = grey.shape
    windows = [(slice(0, height), slice(0, width))]
    if settings.region_px:
        windows = get_five_field_windows(height, width, settings.region_px)
    fields = [
        _segment_field(grey[window], None if mask is None else mask[window], window, settings)
        for window in windows
        if mask is None or mask[window].any()
    ]
    if not fields:
        raise FoodQCError("There is nothing to measure: the image is transparent or all backdrop.")
    return fields


def summarise_pores(fields: list[PoreField], px_per_mm: float | None = None) -> PoreValues:
    """Return the means over `fields` and, when there are several, the coefficients of variation between them.

    Areas are in mm² if `px_per_mm` is given and otherwise in pixels, and their names end in that unit.
    """
    rows = [field.compute_values(px_per_mm) for field in fields]
    if len(rows) == 1:
        return rows[0]
    columns = {name: np.array([row[name] for row in rows if row[name] is not None]) for name in rows[0]}
    values = {name: float(column.mean()) if len(column) else None for name, column in columns.items()}
    # These are the first three columns, without their units.
    for name, column in zip(("porosity", "pore_count", "mean_pore_area"), columns.values(), strict=False):
        has_cv = len(column) > 1 and column.mean() > 0
        values[f"{name}_cv_pct"] = float(100 * column.std(ddof=1) / column.mean()) if has_cv else None
    return values


def draw_pore_overlay(rgb: np.ndarray, fields: list[PoreField], max_size_px: int | None = None) -> np.ndarray:
    """Return `rgb`, downscaled to `max_size_px`, with the pores tinted blue and unmeasured pixels dimmed."""
    pore_mask = np.zeros(rgb.shape[:2], np.uint8)
    measured_mask = np.zeros_like(pore_mask)
    for field in fields:
        pore_mask[field.window][field.mask] = 255
        measured_mask[field.window][... if field.measured_mask is None else field.measured_mask] = 255
    overlay = shrink_image(rgb, max_size_px).astype(np.float32)
    tint_alpha = shrink_image(pore_mask, max_size_px)[..., None] * np.float32(0.65 / 255)
    dim_alpha = (255 - shrink_image(measured_mask, max_size_px))[..., None] * np.float32(0.7 / 255)
    overlay += tint_alpha * (np.array(_PORE_TINT, np.float32) - overlay) + dim_alpha * (_EXCLUDED_GREY - overlay)
    return overlay.astype(np.uint8)


def _find_porous_specimen(rgb: np.ndarray, grey: np.ndarray) -> np.ndarray | None:
    """Return the mask of the specimen without its rim, or None if the full image should be measured."""
    # A thumbnail is enough to detect that a crumb fills the frame, and takes a twentieth of the time.
    factor = min(1, 160 / min(grey.shape))
    thumbnail = cv2.resize(rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST_EXACT)
    specimen_mask = None if find_specimen(thumbnail) is None else find_specimen(rgb)
    if specimen_mask is None:
        return None
    # Pixels on the rim blend food and backdrop, and would be measured as one long pore.
    interior_mask = cv2.erode(specimen_mask.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
    if not interior_mask.any():
        return None
    backdrop_level = np.median(grey[~specimen_mask])
    low, median, high = np.percentile(cv2.blur(grey, (5, 5))[interior_mask], [5, 50, 95])
    is_single_pore = median < backdrop_level and high - low < 0.15 * (backdrop_level - median)
    return None if is_single_pore else interior_mask


def _segment_field(grey: np.ndarray, mask: np.ndarray | None, window: Window, settings: PoreSettings) -> PoreField:
    dark_mask = _threshold_field(grey, mask, settings)
    component_count, component_map = cv2.connectedComponents(dark_mask.view(np.uint8), connectivity=8)
    areas_px = _compute_component_areas(dark_mask, component_map, component_count)
    is_pore = areas_px >= settings.min_area_px
    return PoreField(window, mask, component_map, is_pore, areas_px[is_pore])


def _threshold_field(grey: np.ndarray, mask: np.ndarray | None, settings: PoreSettings) -> np.ndarray:
    """Return the bool mask of the pixels in `mask` that are dark after sharpening and shading correction."""
    byte_mask = None if mask is None else mask.astype(np.uint8)
    blurred = cv2.GaussianBlur(grey, (7, 7), 1.0, borderType=cv2.BORDER_REPLICATE)
    sharpened = cv2.addWeighted(grey, 1 + settings.sharpen, blurred, -settings.sharpen, 0)
    if settings.shading_window_pct:
        shading = estimate_shading(grey, settings.shading_window_pct / 100, mask)
    else:
        shading = np.full_like(grey, round(cv2.mean(grey, byte_mask)[0]))
    levels = cv2.addWeighted(sharpened, 1, shading, -1, _LEVEL_OFFSET, dtype=cv2.CV_16U)
    brightness = cv2.mean(shading, byte_mask)[0]

    if settings.threshold == "fixed":
        threshold = int(_LEVEL_OFFSET - brightness * settings.darker_by_pct / 100)
    elif settings.threshold == "intermodes":
        histogram = cv2.calcHist([levels], [0], byte_mask, [_LEVEL_COUNT], [0, _LEVEL_COUNT]).ravel()
        threshold = compute_intermodes_threshold(histogram)
    else:
        blurred_levels = cv2.subtract(blurred, shading, dtype=cv2.CV_16S)
        threshold = _compute_robust_otsu_threshold(levels, blurred_levels, mask, _MIN_CONTRAST_FRACTION * brightness)
    return (levels <= threshold) if mask is None else (levels <= threshold) & mask


def _compute_component_areas(mask: np.ndarray, component_map: np.ndarray, component_count: int) -> np.ndarray:
    """Return each component's pixel count, with 0 for the background. Summing row runs is faster than pixels."""
    is_run_start = np.empty_like(mask)
    np.not_equal(mask[:, 1:], mask[:, :-1], out=is_run_start[:, 1:])
    is_run_start[:, 0] = True
    run_starts = np.flatnonzero(is_run_start)
    run_lengths = np.diff(run_starts, append=mask.size)
    areas_px = np.bincount(component_map.ravel()[run_starts], run_lengths, component_count).astype(int)
    areas_px[0] = 0
    return areas_px


def _compute_robust_otsu_threshold(
    levels: np.ndarray, blurred_levels: np.ndarray, mask: np.ndarray | None, min_contrast: float
) -> int:
    """Return Otsu's threshold on a subsample of `levels`, or `_NO_PORES_THRESHOLD`.

    One black cavity or a dark crust would lower the threshold and hide the ordinary pores. Such areas are therefore
    excluded whenever the rest of the crumb has pores of its own.
    """
    stride = max(1, round(min(levels.shape) / 200))
    levels = levels[::stride, ::stride]
    blurred_levels = blurred_levels[::stride, ::stride]
    mask = np.ones(levels.shape, bool) if mask is None else mask[::stride, ::stride]
    threshold = _compute_otsu_threshold_above_noise(levels[mask], blurred_levels[mask], min_contrast)
    cavity_mask = cv2.erode(((levels <= threshold) & mask).view(np.uint8), np.ones((13, 13), np.uint8))
    crumb_mask = cv2.dilate(cavity_mask | ~mask, np.ones((23, 23), np.uint8)) == 0
    if not 0.3 * mask.sum() < crumb_mask.sum() < mask.sum():
        return threshold
    # Contrast is measured against a local mean, so that residual shading is not mistaken for pores.
    local_contrast = blurred_levels - cv2.blur(blurred_levels, (25, 25))
    crumb_threshold = _compute_otsu_threshold_above_noise(levels[crumb_mask], local_contrast[crumb_mask], min_contrast)
    return max(threshold, crumb_threshold)


def _compute_otsu_threshold_above_noise(levels: np.ndarray, blurred_levels: np.ndarray, min_contrast: float) -> int:
    """Return the first Otsu threshold that separates pores and not noise, or `_NO_PORES_THRESHOLD`.

    With few pores or none, Otsu's method splits the sensor noise in two. Blurring removes the contrast of such a
    split, while real pores stay dark. After a split of noise, the search is repeated within the darker class.
    """
    histogram = np.bincount(levels, minlength=1)
    for _ in range(4):
        threshold = compute_otsu_threshold(histogram)
        dark_mask = (levels <= threshold).view(np.uint8)
        if dark_mask.all() or not dark_mask.any():
            break
        blurred_contrast = _compute_contrast(blurred_levels, dark_mask)
        if blurred_contrast > max(min_contrast, 0.3 * _compute_contrast(levels, dark_mask)):
            return threshold
        histogram = histogram[: threshold + 1]
    return _NO_PORES_THRESHOLD


def _compute_contrast(levels: np.ndarray, dark_mask: np.ndarray) -> float:
    return cv2.mean(levels, 1 - dark_mask)[0] - cv2.mean(levels, dark_mask)[0]
