"""Pork floss: a mat of fibres with dark gaps, and knots of known shape."""

from dataclasses import dataclass

import cv2
import numpy as np

from foodqc.synthetic.rendering import (
    blend_colour,
    generate_blob,
    generate_smooth_noise,
    render_polygon,
    simulate_camera,
)

_MAT_COLOUR = (196, 138, 66)
_FIBRE_COLOUR = (212, 156, 80)
_GAP_COLOUR = (84, 48, 20)
_KNOT_COLOUR = (226, 178, 112)
_FIBRE_LENGTH_PX = 24


@dataclass(frozen=True)
class Floss:
    """An image of floss and its ground truth."""

    rgb: np.ndarray
    knots: list[np.ndarray]
    """The x, y vertices of each knot. No two touch."""


def generate_floss(
    seed: int,
    *,
    knot_count: int = 6,
    knot_radius_px: float = 16,
    gaps_pct: float = 18,
    gap_px: float = 7,
    size_px: int = 480,
) -> Floss:
    """Return a square of floss with up to `knot_count` knots. Gaps about `gap_px` wide cover `gaps_pct` of it."""
    rng = np.random.default_rng(seed)
    shape = (size_px, size_px)
    gap_field = generate_smooth_noise(rng, shape, gap_px) + 0.4 * generate_smooth_noise(rng, shape, 3)
    canvas = _render_fibres(rng, size_px)
    gap_alpha = np.clip((np.percentile(gap_field, gaps_pct) - gap_field) * 5 + 0.5, 0, 1).astype(np.float32)
    blend_colour(canvas, _GAP_COLOUR, gap_alpha)

    knots = _generate_knots(rng, knot_count, knot_radius_px, size_px)
    knot_texture = np.array(_KNOT_COLOUR) * (1 + 0.03 * generate_smooth_noise(rng, shape, 5)[..., None])
    knot_alpha = sum((render_polygon(shape, vertices) for vertices in knots), np.zeros(shape, np.float32))
    blend_colour(canvas, knot_texture, knot_alpha)
    return Floss(simulate_camera(rng, canvas, shading_std=0.03), knots)


def _render_fibres(rng: np.random.Generator, size_px: int) -> np.ndarray:
    canvas = np.full((size_px, size_px, 3), _MAT_COLOUR, np.float32)
    starts = rng.uniform(0, size_px, (size_px**2 // 70, 2))
    angles = rng.uniform(0, 7, size_px**2)
    brightnesses = rng.normal(1, 0.09, size_px**2)
    for start, angle, brightness in zip(starts, angles, brightnesses, strict=False):
        end = start + _FIBRE_LENGTH_PX * np.array([np.cos(angle), np.sin(angle)])
        cv2.line(canvas, start.astype(int), end.astype(int), (brightness * np.array(_FIBRE_COLOUR)).tolist())
    return canvas


def _generate_knots(rng: np.random.Generator, count: int, mean_radius_px: float, size_px: int) -> list[np.ndarray]:
    circles: list[tuple[np.ndarray, float]] = []
    for _ in range(30 * count):
        radius = mean_radius_px * rng.lognormal(0, 0.2)
        centre = rng.uniform(1.4 * radius, size_px - 1.4 * radius, 2)
        is_isolated = all(
            np.hypot(*(centre - other_centre)) > 1.5 * (radius + other_radius) for other_centre, other_radius in circles
        )
        if len(circles) < count and is_isolated:
            circles.append((centre, radius))
    return [generate_blob(rng, tuple(centre), (radius * 1.15, radius / 1.15), 0.1) for centre, radius in circles]
