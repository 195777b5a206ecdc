"""Bread crumb with pores of known size."""

from dataclasses import dataclass

import cv2
import numpy as np

from foodqc.synthetic.rendering import blend_colour, generate_smooth_noise, simulate_camera

_CRUMB_COLOUR = (233, 214, 172)
_PORE_COLOUR = (172, 138, 90)
_PLACEMENT_ATTEMPTS = 40


@dataclass(frozen=True)
class Crumb:
    """An image of crumb and its ground truth."""

    rgb: np.ndarray
    pores: np.ndarray
    """Bool mask. No two pores touch."""


def generate_crumb(seed: int, *, porosity_pct: float = 25, pore_radius_px: float = 6, size_px: int = 640) -> Crumb:
    """Return a square of crumb. Pores are placed largest first, until `porosity_pct` is reached or no more fit."""
    rng = np.random.default_rng(seed)
    pores = _generate_pore_mask(rng, porosity_pct, pore_radius_px, size_px)
    shape = (size_px, size_px)
    grain = 1 + 0.018 * generate_smooth_noise(rng, shape, 2) + 0.012 * generate_smooth_noise(rng, shape, 9)
    canvas = np.array(_CRUMB_COLOUR, np.float32) * grain[..., None]
    depth = cv2.distanceTransform(pores, cv2.DIST_L2, 3)
    slope = cv2.Sobel(cv2.GaussianBlur(depth, (0, 0), 1.5), cv2.CV_32F, 0, 1) / 8
    pore_brightness = (1 - 0.22 * np.tanh(depth / 6) - 0.14 * slope) * grain
    blend_colour(canvas, np.array(_PORE_COLOUR, np.float32) * pore_brightness[..., None], pores.astype(np.float32))
    return Crumb(simulate_camera(rng, canvas, shading_std=0.025), pores > 0)


def _generate_pore_mask(rng: np.random.Generator, porosity_pct: float, radius_px: float, size_px: int) -> np.ndarray:
    pores = np.zeros((size_px, size_px), np.uint8)
    radii = np.clip(rng.lognormal(np.log(radius_px), 0.5, size_px * size_px // 20), 2.2, size_px / 14)
    radii = np.sort(radii[np.cumsum(np.pi * radii**2) <= porosity_pct / 100 * size_px * size_px])[::-1]
    mean_degrees = rng.uniform(0, 180)
    for radius in radii:
        elongation = rng.uniform(1, 1.4)
        degrees = mean_degrees + rng.normal(0, 25)
        centre = int(radius * elongation) + 4
        patch_px = 2 * centre + 1
        pore = np.zeros((patch_px, patch_px), np.uint8)
        axes = (2 * radius * elongation - 1, 2 * radius / elongation - 1)
        cv2.ellipse(pore, ((centre, centre), axes, degrees), 1, -1)
        pore_with_wall = cv2.dilate(pore, np.ones((5, 5), np.uint8))
        for top, left in rng.integers(0, size_px - patch_px, (_PLACEMENT_ATTEMPTS, 2)):
            patch = pores[top : top + patch_px, left : left + patch_px]
            if not (patch & pore_with_wall).any():
                patch |= pore
                break
    return pores
