"""Red pepper sauce in a white dish."""

import cv2
import numpy as np

from foodqc.synthetic.rendering import blend_colour, generate_smooth_noise, simulate_camera

_FLAKE_COLOUR = (104, 16, 10)
_SEED_COLOUR = (236, 190, 110)
_HERB_COLOUR = (92, 104, 34)
_HIGHLIGHT_COLOUR = (255, 240, 230)


def generate_sauce(seed: int, *, concentration: float = 0.5, size_px: int = 520) -> np.ndarray:
    """Return a square RGB image: thin and orange at `concentration` 0, and dark and full of flakes at 1."""
    rng = np.random.default_rng(seed)
    shape = (size_px, size_px)
    colour = np.array([214, 92, 40]) + concentration * np.array([-66, -58, -22])
    grain = 1 + 0.05 * generate_smooth_noise(rng, shape, 22) + 0.03 * generate_smooth_noise(rng, shape, 4)
    sauce = (colour * grain[..., None]).astype(np.float32)
    particles = ((_FLAKE_COLOUR, 4.5, 2.0 - 1.3 * concentration), (_SEED_COLOUR, 4, 2.5), (_HERB_COLOUR, 7, 2.7))
    for particle_colour, grain_px, threshold in particles:
        particle_alpha = np.clip(3 * (generate_smooth_noise(rng, shape, grain_px) - threshold), 0, 0.85)
        blend_colour(sauce, particle_colour, particle_alpha)
    gloss = cv2.Sobel(generate_smooth_noise(rng, shape, 14), cv2.CV_32F, 1, 1)
    blend_colour(sauce, _HIGHLIGHT_COLOUR, np.clip(8 * (gloss - 0.13), 0, 0.5))

    distance_from_centre = np.hypot(*(np.mgrid[:size_px, :size_px] - size_px / 2)).astype(np.float32)
    canvas = np.full((*shape, 3), 244, np.float32)
    blend_colour(canvas, sauce, np.clip(size_px * 0.46 - distance_from_centre, 0, 1))
    return simulate_camera(rng, canvas, shading_std=0.012)
