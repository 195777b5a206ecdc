"""Random fields, compositing and camera simulation, shared by the generators."""

import cv2
import numpy as np


def generate_smooth_noise(
    rng: np.random.Generator, shape: tuple[int, int], grain_px: float, stretch: float = 1
) -> np.ndarray:
    """Return a float32 field with mean 0 and SD 1, whose features are `grain_px` high and `stretch` times as wide."""
    coarse_shape = (max(2, round(shape[0] / grain_px)) + 1, max(2, round(shape[1] / (grain_px * stretch))) + 1)
    field = cv2.resize(rng.standard_normal(coarse_shape, np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)
    return (field - field.mean()) / field.std()


def generate_blob(
    rng: np.random.Generator, centre: tuple[float, float], radii: tuple[float, float], roughness: float = 0.06
) -> np.ndarray:
    """Return the x, y vertices of an ellipse whose radius is perturbed by random harmonics."""
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    radius_factors = 1 + sum(
        rng.normal(0, roughness / harmonic**0.8) * np.sin(harmonic * angles + rng.uniform(0, 7))
        for harmonic in range(2, 8)
    )
    x = centre[0] + radii[0] * radius_factors * np.cos(angles)
    y = centre[1] + radii[1] * radius_factors * np.sin(angles)
    return np.stack([x, y], axis=1)


def render_polygon(shape: tuple[int, int], vertices: np.ndarray) -> np.ndarray:
    """Return the polygon as an anti-aliased float32 alpha map from 0 to 1."""
    alpha = cv2.fillPoly(np.zeros(shape, np.uint8), [np.round(vertices * 16).astype(np.int32)], 255, cv2.LINE_AA, 4)
    return alpha.astype(np.float32) / 255


def blend_colour(canvas: np.ndarray, colour: np.ndarray | tuple[float, float, float], alpha: np.ndarray) -> None:
    """Composite `colour`, which is one RGB value or an image, over the float `canvas` in place."""
    canvas += (np.asarray(colour, np.float32) - canvas) * alpha[..., None]


def simulate_camera(rng: np.random.Generator, canvas: np.ndarray, shading_std: float = 0.04) -> np.ndarray:
    """Return the float RGB `canvas` as uint8, with uneven illumination, slight blur and sensor noise."""
    shape = canvas.shape[:2]
    illumination = rng.normal(1, 0.015) + shading_std * generate_smooth_noise(rng, shape, max(shape) / 1.5)
    blurred = cv2.GaussianBlur(canvas * illumination[..., None], (0, 0), 0.6)
    return np.clip(blurred + 1.5 * rng.standard_normal((*shape, 1), np.float32), 0, 255).astype(np.uint8)
