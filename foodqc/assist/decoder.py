"""SAM's mask decoder on ONNX Runtime: from an image embedding and a prompt to a geometry."""

import cv2
import numpy as np
import safetensors.numpy
import shapely
from shapely import MultiPolygon, Polygon

from foodqc.assist.prompts import Box, Prompt
from foodqc.regions.shapes import merge_geometries, repair_geometry

INPUT_SIZE_PX = 1024
"""Every window is stretched to a square of this size. The `_PX` constants below are in its pixels."""
MASK_SIZE = 256
FEATURE_NAMES = ("fine", "medium", "coarse")
_SIMPLIFICATION_TOLERANCE_PX = 1.2
_CLICK_TOLERANCE_PX = 4
_MIN_HOLE_AREA_FRACTION = 0.02

# SAM's point labels.
_EXCLUDE_LABEL = 0
_INCLUDE_LABEL = 1
_CORNER_LABELS = [2, 3]

Features = dict[str, np.ndarray]
"""The embedding of a window: a feature map for each of `FEATURE_NAMES`."""


def load_features(data: bytes) -> Features:
    """Deserialize the result of `encoder.embed_image`."""
    return {name: array.astype(np.float32) for name, array in safetensors.numpy.load(data).items()}


class Decoder:
    """Runs the result of `encoder.export_decoder` on the CPU, without torch."""

    def __init__(self, onnx_model: bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(onnx_model, options, providers=["CPUExecutionProvider"])

    def segment_object(self, features: Features, window: Box, prompt: Prompt) -> MultiPolygon:
        """Return the object that `prompt` selects, in image pixels. `features` is the embedding of `window`."""
        origin = np.array(window[:2])
        scale = INPUT_SIZE_PX / (np.array(window[2:]) - origin)
        points = (prompt.points - origin) * scale - 0.5
        corner_count = len(prompt.corners)
        click_labels = [_INCLUDE_LABEL] * len(prompt.include) + [_EXCLUDE_LABEL] * len(prompt.exclude)
        labels = np.array(_CORNER_LABELS[:corner_count] + click_labels)
        inputs = {"points": points[None, None].astype(np.float32), "labels": labels[None, None].astype(np.int64)}
        logits, predicted_ious = self._session.run(None, features | inputs)

        click_cells = np.clip(points[corner_count:] // (INPUT_SIZE_PX // MASK_SIZE), 0, MASK_SIZE - 1).astype(int)
        is_click_inside = logits[:, click_cells[:, 1], click_cells[:, 0]] > 0
        violation_counts = (is_click_inside != labels[corner_count:]).sum(axis=1)
        # Choose the mask that satisfies the most clicks. The first mask is trained for prompts of several points.
        first_mask_bonus = 0.05 if len(labels) > 1 else -1
        scores = predicted_ious - violation_counts + [first_mask_bonus, 0, 0, 0]
        shape = _polygonize_logits(logits[scores.argmax()], points[labels == _INCLUDE_LABEL])
        return repair_geometry(shapely.transform(shape, lambda vertices: vertices / scale + origin))


def _polygonize_logits(logits: np.ndarray, clicks: np.ndarray) -> MultiPolygon:
    """Return the components that contain `clicks`, or else the largest one, with small holes filled."""
    mask = cv2.resize(logits, (INPUT_SIZE_PX, INPUT_SIZE_PX), interpolation=cv2.INTER_LINEAR) > 0
    contours, hierarchy = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(contour) for contour in contours])
    shell_indices = [index for index in np.argsort(-areas) if hierarchy[0, index, 3] < 0 and areas[index] > 0]
    clicked_indices = [
        index
        for index in shell_indices
        if any(cv2.pointPolygonTest(contours[index], point, True) > -_CLICK_TOLERANCE_PX for point in clicks.tolist())
    ]
    parts = []
    for index in clicked_indices or shell_indices[:1]:
        hole_indices = np.flatnonzero((hierarchy[0, :, 3] == index) & (areas > _MIN_HOLE_AREA_FRACTION * areas[index]))
        polygon = Polygon(contours[index][:, 0] + 0.5, [contours[hole][:, 0] + 0.5 for hole in hole_indices])
        simplified = repair_geometry(polygon.simplify(_SIMPLIFICATION_TOLERANCE_PX))
        # Contours pass through the centres of the border pixels, half a pixel inside the edge.
        parts.append(simplified.buffer(0.5, join_style="mitre", mitre_limit=2))
    return merge_geometries(parts)
