"""Cross-sections of extruded plant protein."""

import cv2
import numpy as np

from foodqc.synthetic.rendering import (
    blend_colour,
    generate_blob,
    generate_smooth_noise,
    render_polygon,
    simulate_camera,
)

_MATRIX_COLOUR = (214, 148, 74)
_AIR_CELL_COLOUR = (84, 48, 22)


def generate_extrudate(seed: int, *, fibrosity: float = 5, size_px: int = 480) -> np.ndarray:
    """Return a square RGB image. At `fibrosity` 1 the air cells are few and round; at 10, many, long and aligned."""
    rng = np.random.default_rng(seed)
    shape = (size_px, size_px)
    radii = (size_px * 0.41, size_px * rng.uniform(0.26, 0.32))
    body_alpha = render_polygon(shape, generate_blob(rng, (size_px / 2, size_px / 2), radii, 0.07))
    stretch = 1 + 0.9 * (fibrosity - 1)
    fibres = generate_smooth_noise(rng, shape, 2.5, stretch)
    grain = 1 + 0.012 * fibrosity * fibres + 0.04 * generate_smooth_noise(rng, shape, 30)
    cell_field = generate_smooth_noise(rng, shape, size_px / (24 + 5.5 * fibrosity), stretch)
    cell_field += 0.15 * generate_smooth_noise(rng, shape, 4)
    cell_alpha = np.clip((cell_field - 1.75 + 0.11 * fibrosity) * 3, 0, 0.9) * cv2.erode(body_alpha, np.ones((9, 9)))

    canvas = np.full((*shape, 3), 12, np.float32)
    blend_colour(canvas, np.array(_MATRIX_COLOUR) * grain[..., None], body_alpha)
    blend_colour(canvas, _AIR_CELL_COLOUR, cell_alpha)
    return simulate_camera(rng, canvas)
