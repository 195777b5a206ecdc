"""Occlusion heat maps: which parts of a specimen raise or lower a regressor's prediction."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from shapely import affinity

from foodqc.imaging.backdrop import find_specimen
from foodqc.io.files import File
from foodqc.learn.contracts import Regressor
from foodqc.learn.data import ModelInput, RunContext, ignore_progress
from foodqc.learn.features.image_crop import WORKING_SIZE_PX
from foodqc.regions import raster

GRID_SIZE = 5
_POSITIVE_RGB = (255, 140, 0)
_NEGATIVE_RGB = (0, 114, 255)
_MAX_TINT_OPACITY = 0.65


class HeatMap(NamedTuple):
    """The result of occluding each cell of a grid over the specimen."""

    rgb: np.ndarray
    """The image in grey, uint8, tinted orange where it raises the prediction and blue where it lowers it."""
    effects: np.ndarray
    """`GRID_SIZE` × `GRID_SIZE`: the prediction minus the prediction with that cell occluded."""


def compute_heat_map(regressor: Regressor, model_input: ModelInput, context: RunContext) -> HeatMap:
    """Fill each grid cell in turn with the specimen's median colour, and predict again."""
    from foodqc.imaging.read import read_image

    image = read_image(model_input.file, max_size_px=WORKING_SIZE_PX, white_level=context.white_level)
    rgb = image.rgb
    scale = rgb.shape[1] / image.width
    region = model_input.region and affinity.scale(model_input.region, scale, scale, origin=(0, 0))
    specimen_mask = raster.to_mask(region, rgb.shape[1], rgb.shape[0]) if region else find_specimen(rgb)
    if specimen_mask is None or not specimen_mask.any():
        specimen_mask = np.ones(rgb.shape[:2], bool)
    median_colour = np.median(rgb[specimen_mask], axis=0)
    uncached_context = replace(context, cache_directory=None, cache={}, on_progress=ignore_progress)

    def predict_occluded(occlusion_mask: np.ndarray) -> float:
        opacity = cv2.GaussianBlur(occlusion_mask.astype(np.float32), (0, 0), 2)[..., None] * specimen_mask[..., None]
        occluded_rgb = (rgb + opacity * (median_colour - rgb)).round().astype(np.uint8)
        file = File.from_bytes(model_input.file.path, cv2.imencode(".bmp", occluded_rgb[..., ::-1])[1].tobytes())
        return float(regressor.predict([replace(model_input, file=file, region=region)], uncached_context)[0])

    left, top, width, height = cv2.boundingRect(specimen_mask.astype(np.uint8))
    rows, columns = np.indices(specimen_mask.shape)
    cell_rows = (rows - top) * GRID_SIZE // height
    cell_columns = (columns - left) * GRID_SIZE // width
    cell_indices = np.where(specimen_mask, cell_rows * GRID_SIZE + cell_columns, -1)
    unoccluded_prediction = predict_occluded(np.zeros_like(specimen_mask))
    effects = np.zeros(GRID_SIZE**2)
    for cell_index in np.unique(cell_indices[specimen_mask]):
        context.report_progress(cell_index / GRID_SIZE**2, "Covering each part of the photo in turn")
        effects[cell_index] = unoccluded_prediction - predict_occluded(cell_indices == cell_index)

    normalized_effects = effects / (np.abs(effects).max() or 1)
    heat = cv2.GaussianBlur(normalized_effects[cell_indices] * specimen_mask, (0, 0), max(width, height) / 50)
    return HeatMap(_tint_image(rgb, heat[..., None]), effects.reshape(GRID_SIZE, GRID_SIZE))


def _tint_image(rgb: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Return `rgb` in grey, tinted by `heat`, which is rows × columns × 1 and runs from -1 to 1."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[..., None].astype(float)
    tint = np.where(heat > 0, _POSITIVE_RGB, _NEGATIVE_RGB)
    return (grey + _MAX_TINT_OPACITY * np.abs(heat) * (tint - grey)).astype(np.uint8)
