"""A cut of meat on a dark board, with a known percentage of marbling."""

from dataclasses import dataclass

import cv2
import numpy as np

from foodqc.synthetic.meat import FAT_COLOUR, generate_lean_texture, generate_marbling
from foodqc.synthetic.rendering import (
    blend_colour,
    generate_blob,
    generate_smooth_noise,
    render_polygon,
    simulate_camera,
)

_BOARD_COLOUR = (30, 32, 36)
_LEAN_COLOUR = (158, 44, 48)


@dataclass(frozen=True)
class Steak:
    """An image of a steak and its ground truth."""

    rgb: np.ndarray
    muscle: np.ndarray
    """The x, y vertices of the lean."""
    marbling: np.ndarray
    """Bool mask of the fat inside `muscle`."""


def generate_steak(seed: int, *, marbling_pct: float = 8, width: int = 720) -> Steak:
    """Return a 4:3 image in which fat covers `marbling_pct` of the muscle."""
    rng = np.random.default_rng(seed)
    height = width * 3 // 4
    shape = (height, width)
    centre = np.array([width * rng.normal(0.5, 0.01), height * rng.normal(0.52, 0.01)])
    muscle = generate_blob(rng, (centre[0], centre[1]), (width * 0.37, height * 0.33))

    canvas = np.full((*shape, 3), _BOARD_COLOUR, np.float32)
    rim_alpha = render_polygon(shape, (muscle - centre) * (1.05, 1.1) + centre - (0, width * 0.012))
    rim_texture = np.array(FAT_COLOUR) * (0.96 + 0.025 * generate_smooth_noise(rng, shape, 10)[..., None])
    blend_colour(canvas, rim_texture, rim_alpha)
    muscle_alpha = render_polygon(shape, muscle)
    blend_colour(canvas, generate_lean_texture(rng, shape, _LEAN_COLOUR), cv2.GaussianBlur(muscle_alpha, (0, 0), 1.2))
    marbling_alpha = generate_marbling(rng, muscle_alpha > 0.5, marbling_pct, width / 720)
    blend_colour(canvas, FAT_COLOUR, 0.88 * marbling_alpha)
    return Steak(simulate_camera(rng, canvas), muscle, marbling_alpha > 0.5)
