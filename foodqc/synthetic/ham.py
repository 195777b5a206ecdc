"""A slice of dry-cured ham with three muscles of known shape and marbling."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from foodqc.imaging.ham import MUSCLES
from foodqc.synthetic.meat import FAT_COLOUR, generate_lean_texture, generate_marbling
from foodqc.synthetic.rendering import (
    blend_colour,
    generate_blob,
    generate_smooth_noise,
    render_polygon,
    simulate_camera,
)

_BACKDROP_COLOUR = (14, 15, 20)
_LEAN_COLOUR = (150, 40, 44)
_MUSCLE_ELLIPSES = ((0.31, 0.5, 0.155, 0.17), (0.78, 0.5, 0.15, 0.17), (0.53, 0.2, 0.19, 0.1))
"""For each of `MUSCLES`: x, y and the two radii, as fractions of the image's width and height."""


@dataclass(frozen=True)
class HamSlice:
    """An image of a slice and its ground truth."""

    rgb: np.ndarray
    muscles: dict[str, np.ndarray]
    """The x, y vertices of each muscle."""


def generate_ham_slice(
    seed: int, *, marbling_pct: Sequence[float] = (6, 3, 14), has_bone: bool = True, height: int = 750
) -> HamSlice:
    """Return a 2:3 image. `marbling_pct` is for the biceps femoris, semimembranosus and semitendinosus."""
    rng = np.random.default_rng(seed)
    shape = (height, height * 2 // 3)
    size = np.array(shape[::-1])

    def generate_part(x: float, y: float, radius_x: float, radius_y: float, roughness: float = 0.035) -> np.ndarray:
        centre = rng.normal((x, y), 0.004) * size
        return generate_blob(rng, tuple(centre), tuple(size * (radius_x, radius_y)), roughness)

    canvas = np.full((*shape, 3), _BACKDROP_COLOUR, np.float32)
    slice_alpha = render_polygon(shape, generate_part(0.5, 0.5, 0.45, 0.46, 0.012))
    fat_texture = np.array(FAT_COLOUR) * (0.97 + 0.015 * generate_smooth_noise(rng, shape, 12)[..., None])
    blend_colour(canvas, fat_texture, slice_alpha)
    lean_alpha = render_polygon(shape, generate_part(0.545, 0.5, 0.395, 0.44, 0.012)) * slice_alpha
    blend_colour(canvas, generate_lean_texture(rng, shape, _LEAN_COLOUR), lean_alpha)

    muscles = {name: generate_part(*ellipse) for name, ellipse in zip(MUSCLES, _MUSCLE_ELLIPSES, strict=True)}
    fat_seam_alpha = render_polygon(shape, generate_part(0.545, 0.5, 0.075, 0.07))
    blend_colour(canvas, FAT_COLOUR, fat_seam_alpha)
    for vertices, muscle_marbling_pct in zip(muscles.values(), marbling_pct, strict=True):
        muscle_alpha = render_polygon(shape, vertices)
        boundary_alpha = cv2.dilate(muscle_alpha, np.ones((3, 3))) - muscle_alpha
        blend_colour(canvas, FAT_COLOUR, 0.8 * lean_alpha * boundary_alpha)
        marbling_alpha = generate_marbling(rng, muscle_alpha > 0.5, muscle_marbling_pct, height / 1700)
        blend_colour(canvas, FAT_COLOUR, 0.85 * marbling_alpha)
    if has_bone:
        blend_colour(canvas, _BACKDROP_COLOUR, render_polygon(shape, generate_part(0.56, 0.665, 0.085, 0.055)))
    return HamSlice(simulate_camera(rng, canvas, shading_std=0.02), muscles)
