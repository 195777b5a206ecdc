"""Textures of lean meat and marbling, shared by the steak and ham generators."""

import numpy as np

from foodqc.synthetic.rendering import generate_smooth_noise

FAT_COLOUR = (238, 219, 200)


def generate_lean_texture(
    rng: np.random.Generator, shape: tuple[int, int], colour: tuple[float, float, float]
) -> np.ndarray:
    """Return a float32 RGB image of muscle fibres, in a random variation of `colour`."""
    fibres = 0.035 * generate_smooth_noise(rng, shape, 2.5, stretch=4) + 0.04 * generate_smooth_noise(rng, shape, 40)
    return (rng.normal(colour, (7, 3, 3)) * (1 + fibres[..., None])).astype(np.float32)


def generate_marbling(rng: np.random.Generator, mask: np.ndarray, marbling_pct: float, scale: float = 1) -> np.ndarray:
    """Return the alpha map of branching streaks that cover `marbling_pct` of `mask`. `scale` enlarges the pattern."""
    shape = mask.shape
    veins = generate_smooth_noise(rng, shape, 20 * scale, stretch=2)
    veins += 0.3 * generate_smooth_noise(rng, shape, 6 * scale)
    intensity = 0.2 * generate_smooth_noise(rng, shape, 13 * scale) - np.abs(veins)
    threshold = np.percentile(intensity[mask], 100 - marbling_pct)
    return np.clip(0.5 + (intensity - threshold) / 0.16, 0, 1).astype(np.float32) * mask
