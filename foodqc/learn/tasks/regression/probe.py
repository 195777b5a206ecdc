"""The fibrosity paper's probe: generated shapes with known air cells, which show what a model's predictions respond to."""

from dataclasses import dataclass

import cv2
import numpy as np
from pydantic import Field

from foodqc.learn.data import RunContext
from foodqc.learn.estimators.regression.resnet18_head import ResNet18Head
from foodqc.learn.features.deep import RESNET18_FEATURE_COUNT, compute_orientation_features
from foodqc.learn.features.image_crop import ImageCrop
from foodqc.schema import Schema

PROBE_SHAPE_COUNT = 30
_SHAPES_PER_KIND = 8
_HALF_AXES_BY_KIND = {
    "large circle": (0.42, 0.42),
    "box": (0.4, 0.26),
    "ellipse": (0.44, 0.25),
    "small circle": (0.26, 0.26),
}
"""Half the width and half the height of the body, as fractions of the image size."""
_PALETTE = np.array([(0, 0, 0), (214, 148, 74), (84, 48, 22)], np.uint8)
"""The RGB colours of the backdrop, the protein matrix and the air cells."""
_MAX_PLACEMENT_ATTEMPTS = 1500
_ROTATIONS_DEGREES = (0, 22.5, 45, 67.5)


@dataclass(frozen=True)
class ProbeShape:
    """A generated cross-section, with the number, total area and aspect ratio of its air cells."""

    rgb: np.ndarray
    kind: str
    cell_count: int
    coverage_pct: float
    elongation: float


class ProbeResult(Schema):
    """The properties of one shape, and statistics of a model's predictions over its rotations and orientations."""

    number: int
    kind: str
    cell_count: int = Field(alias="cells")
    coverage_pct: float
    elongation: float
    mean: float
    median: float
    min: float
    max: float
    std: float


def _draw_body(kind: str, half_axes_px: np.ndarray, size_px: int) -> np.ndarray:
    body = np.zeros((size_px, size_px), np.uint8)
    centre = size_px / 2
    half_width, half_height = half_axes_px
    if kind == "box":
        rows = slice(round(centre - half_height), round(centre + half_height))
        columns = slice(round(centre - half_width), round(centre + half_width))
        body[rows, columns] = 1
    else:
        cv2.ellipse(body, ((centre, centre), (2 * half_width, 2 * half_height), 0), 1, -1)
    return body


def generate_probe_shape(number: int, size_px: int = 448) -> ProbeShape:
    """Return shape `number`, counted from 0. The count, size and elongation of the cells vary independently."""
    rng = np.random.default_rng(number)
    kinds = list(_HALF_AXES_BY_KIND)
    kind = kinds[min(number // _SHAPES_PER_KIND, len(kinds) - 1)]
    half_axes_px = np.array(_HALF_AXES_BY_KIND[kind]) * size_px
    body = _draw_body(kind, half_axes_px, size_px)
    target_cell_count = round(np.exp(rng.uniform(1, 4)))
    elongation = float(np.exp(rng.uniform(0, 2.3)))
    radius_px = np.sqrt(rng.uniform(0.03, 0.2) * body.sum() / target_cell_count / np.pi)
    air = np.zeros_like(body)
    available = cv2.erode(body, np.ones((7, 7), np.uint8))
    cell_count = 0
    for attempt in range(_MAX_PLACEMENT_ATTEMPTS):
        diameter_px = 2 * radius_px * 0.999**attempt
        centre = tuple(size_px / 2 + rng.uniform(-1, 1, 2) * half_axes_px)
        axes_px = (diameter_px * elongation**0.5, diameter_px / elongation**0.5)
        cell = cv2.ellipse(np.zeros_like(body), (centre, axes_px, 0), 1, -1)
        if cv2.countNonZero(cell) and not cv2.countNonZero(cell & (1 - available)):
            air |= cell
            available &= 1 - cv2.dilate(cell, np.ones((5, 5), np.uint8))
            cell_count += 1
        if cell_count == target_cell_count:
            break
    return ProbeShape(_PALETTE[body + air], kind, cell_count, float(100 * air.sum() / body.sum()), elongation)


def _predict_rotations(regressor: ResNet18Head, rgb: np.ndarray) -> np.ndarray:
    """Return the predictions for a square image at four rotations, each in eight orientations."""
    size_px = len(rgb)
    features = []
    for degrees in _ROTATIONS_DEGREES:
        rotation = cv2.getRotationMatrix2D((size_px / 2, size_px / 2), degrees, 1)
        rotated_crop = ImageCrop(cv2.warpAffine(rgb, rotation, (size_px, size_px)), None)
        features.append(compute_orientation_features(rotated_crop, int(regressor.input_px)))
    return regressor.predict_features(np.reshape(features, (-1, RESNET18_FEATURE_COUNT)))


def probe_regressor(regressor: ResNet18Head, context: RunContext) -> list[ProbeResult]:
    """Return one result for each of the `PROBE_SHAPE_COUNT` shapes."""
    results = []
    for number in range(PROBE_SHAPE_COUNT):
        context.report_progress(number / PROBE_SHAPE_COUNT, f"Shape {number + 1} of {PROBE_SHAPE_COUNT}")
        shape = generate_probe_shape(number)
        predictions = _predict_rotations(regressor, shape.rgb)
        results.append(
            ProbeResult(
                number=number,
                kind=shape.kind,
                cell_count=shape.cell_count,
                coverage_pct=shape.coverage_pct,
                elongation=shape.elongation,
                mean=predictions.mean(),
                median=np.median(predictions),
                min=predictions.min(),
                max=predictions.max(),
                std=predictions.std(),
            )
        )
    return results
