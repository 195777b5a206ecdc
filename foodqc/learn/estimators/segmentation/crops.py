"""Training images held in bounded memory, and the augmented random crops that are sampled from them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from foodqc.imaging.preprocess import ORIENTATION_COUNT, orient_image

MAX_MEMORY_BYTES = 1_500_000_000
_MAX_WINDOW_SIZE_PX = 512
_MAX_BOUNDARY_POINTS = 2000
_BOUNDARY_CROP_PROBABILITY = 0.75
_WARP_PROBABILITY = 0.4


class CropBatch(NamedTuple):
    """A training batch. Both arrays are crops × height × width × channels."""

    images: np.ndarray
    targets: np.ndarray


class _Source(NamedTuple):
    """An image, or one window of an image that is too large to keep."""

    rgb: np.ndarray
    target: np.ndarray
    boundary_points: list[np.ndarray]


class CropSampler:
    """Samples square crops of `size_px` from `image_count` images, which share `MAX_MEMORY_BYTES` equally."""

    def __init__(self, image_count: int, size_px: int, seed: int) -> None:
        self._size_px = size_px
        self._max_image_bytes = MAX_MEMORY_BYTES // image_count
        self._rng = np.random.default_rng(seed)
        self._sources: list[_Source] = []

    @property
    def stored_bytes(self) -> int:
        """The memory that the images and targets occupy."""
        return sum(source.rgb.nbytes + source.target.nbytes for source in self._sources)

    def add_image(self, rgb: np.ndarray, target: np.ndarray) -> None:
        """Store an image, or random windows of it if it exceeds its memory allowance.

        `target` is height × width × channels, and its first channel is the class id.
        """
        padding = [(0, max(0, self._size_px - length)) for length in rgb.shape[:2]] + [(0, 0)]
        rgb = np.pad(rgb, padding, "symmetric")
        target = np.pad(target, padding, "symmetric")
        boundary_points = self._sample_boundary_points(target)
        if rgb.nbytes + target.nbytes <= self._max_image_bytes:
            self._sources.append(_Source(rgb, target, boundary_points))
            return
        max_pixel_count = self._max_image_bytes // (3 + target[0, 0].nbytes)
        window_px = int(np.clip(np.sqrt(max_pixel_count), self._size_px, _MAX_WINDOW_SIZE_PX))
        for _ in range(max(1, max_pixel_count // window_px**2)):
            top, left = _sample_corner(self._rng, rgb.shape, boundary_points, window_px)
            window = np.s_[top : top + window_px, left : left + window_px]
            window_points = self._sample_boundary_points(target[window])
            self._sources.append(_Source(rgb[window].copy(), target[window].copy(), window_points))

    def sample_batch(self, rng: np.random.Generator, batch_size: int) -> CropBatch:
        """Return `batch_size` crops with random position, rotation, scale, orientation and colour."""
        images, targets = zip(*(self._sample_crop(rng) for _ in range(batch_size)), strict=True)
        return CropBatch(np.stack(images), np.stack(targets))

    def _sample_boundary_points(self, target: np.ndarray) -> list[np.ndarray]:
        """Return, for each class, the row and column of a random subset of the pixels where it meets another."""
        class_map = target[..., 0]
        is_boundary = (class_map[1:, 1:] != class_map[:-1, 1:]) | (class_map[1:, 1:] != class_map[1:, :-1])
        points = np.argwhere(is_boundary) + 1
        points = points[self._rng.permutation(len(points))[:_MAX_BOUNDARY_POINTS]]
        class_ids = class_map[points[:, 0], points[:, 1]]
        return [points[class_ids == class_id].astype(np.int32) for class_id in np.unique(class_ids)]

    def _sample_crop(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        source = self._sources[rng.integers(len(self._sources))]
        size_px = self._size_px
        top, left = _sample_corner(rng, source.rgb.shape, source.boundary_points, size_px)
        if rng.random() < _WARP_PROBABILITY:
            degrees = rng.uniform(0, 90)
            scale = 1.4 ** rng.uniform(-1, 1)
            transform = cv2.getRotationMatrix2D((left + size_px / 2, top + size_px / 2), degrees, scale)
            transform[:, 2] -= left, top
            rgb = _warp_crop(source.rgb, transform, size_px, cv2.INTER_LINEAR)
            target = _warp_crop(source.target, transform, size_px, cv2.INTER_NEAREST)
        else:
            window = np.s_[top : top + size_px, left : left + size_px]
            rgb = source.rgb[window]
            target = source.target[window]
        colour_table = _sample_colour_table(rng)
        orientation = int(rng.integers(ORIENTATION_COUNT))
        return cv2.LUT(orient_image(rgb, orientation), colour_table), orient_image(target, orientation)


def _sample_corner(
    rng: np.random.Generator, shape: Sequence[int], boundary_points: list[np.ndarray], size_px: int
) -> np.ndarray:
    """Return the top and left of a square that usually contains a boundary. Every class is equally likely."""
    if boundary_points and rng.random() < _BOUNDARY_CROP_PROBABILITY:
        class_points = boundary_points[rng.integers(len(boundary_points))]
        point = class_points[rng.integers(len(class_points))]
        corner = point - rng.integers(size_px // 8, size_px - size_px // 8, 2)
    else:
        corner = rng.integers(0, shape[:2]) - size_px // 2
    return np.clip(corner, 0, np.maximum(np.array(shape[:2]) - size_px, 0))


def _warp_crop(image: np.ndarray, transform: np.ndarray, size_px: int, interpolation: int) -> np.ndarray:
    crop = cv2.warpAffine(image, transform, (size_px, size_px), flags=interpolation, borderMode=cv2.BORDER_REFLECT)
    return crop.reshape(size_px, size_px, -1)


def _sample_colour_table(rng: np.random.Generator) -> np.ndarray:
    """Return a 256 × 1 × 3 lookup table with random exposure, white balance and gamma."""
    gains = rng.lognormal(0, 0.1) * rng.lognormal(0, 0.03, 3)
    gamma = rng.lognormal(0, 0.15)
    return (255 * gains * np.linspace(0, 1, 256)[:, None, None] ** gamma).clip(0, 255).round().astype(np.uint8)
