"""Algorithm 1 of the ham paper: locate a square inside each of three muscles without any annotation.

The slice must lie on a uniform backdrop with its long axis vertical. It may be flipped along either axis.
"""

from typing import NamedTuple

import cv2
import numpy as np

from foodqc.errors import FoodQCError
from foodqc.imaging.backdrop import find_specimen
from foodqc.imaging.preprocess import to_lab
from foodqc.imaging.thresholds import compute_otsu_threshold

MUSCLES = ("biceps femoris", "semimembranosus", "semitendinosus")

# The paper's sizes, for its images of 667 × 1000 px.
_PAPER_SQUARE_SIZE_PX = 64
_PAPER_OFFSET_PX = 10
_PAPER_IMAGE_SIZE_PX = 1000


class Square(NamedTuple):
    """An axis-aligned square with its centre at `x`, `y`."""

    x: float
    y: float
    size_px: float


class _Component(NamedTuple):
    top: int
    height: int
    area_px: int
    centroid_y: float


def compute_square_size_px(width: int, height: int) -> float:
    """Return the paper's square size, scaled to an image of `width` × `height` px."""
    return _PAPER_SQUARE_SIZE_PX * max(width, height) / _PAPER_IMAGE_SIZE_PX


def locate_muscle_squares(rgb: np.ndarray) -> dict[str, Square]:
    """Return the square of each name in `MUSCLES`."""
    slice_mask = find_specimen(rgb)
    if slice_mask is None:
        raise FoodQCError("no slice could be segmented from the backdrop")
    ham_slice = _HamSlice(rgb, slice_mask)
    rows = ham_slice.locate_rows_from_bone() or ham_slice.locate_rows_from_fat_seam()
    middle_y, semitendinosus_y = rows
    biceps_x, semimembranosus_x = ham_slice.locate_lateral_muscles(middle_y)
    centres = (
        (biceps_x, middle_y),
        (semimembranosus_x, middle_y),
        (ham_slice.get_midline_x(semitendinosus_y), semitendinosus_y),
    )
    return {
        muscle: Square(float(x), float(y), ham_slice.square_size_px)
        for muscle, (x, y) in zip(MUSCLES, centres, strict=True)
    }


def _find_largest_component(mask: np.ndarray) -> _Component | None:
    count, _, statistics, centroids = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if count <= 1:
        return None
    index = 1 + statistics[1:, cv2.CC_STAT_AREA].argmax()
    _, top, _, height, area_px = statistics[index]
    return _Component(top, height, area_px, centroids[index][1])


class _HamSlice:
    """The masks and the redness map of one slice.

    The two `locate_rows_*` methods return the y of the two lateral muscles and the y of the semitendinosus.
    """

    def __init__(self, rgb: np.ndarray, slice_mask: np.ndarray) -> None:
        self.square_size_px = compute_square_size_px(rgb.shape[1], rgb.shape[0])
        self._offset_px = self.square_size_px * _PAPER_OFFSET_PX / _PAPER_SQUARE_SIZE_PX
        self._kernel_shape = (max(3, round(self.square_size_px / 6)) | 1,) * 2
        self._slice_mask = slice_mask
        backdrop_colour = np.median(rgb[~slice_mask], axis=0)
        self._backdrop_mask = np.abs(cv2.blur(rgb, (3, 3)) - backdrop_colour).max(axis=2) < 20
        self._meat_mask = slice_mask & ~self._backdrop_mask
        self._redness = cv2.blur(to_lab(rgb)[..., 1], self._kernel_shape)
        self._top, self._bottom = np.flatnonzero(slice_mask.any(axis=1))[[0, -1]]

    def get_midline_x(self, y: float) -> float:
        return float(self._get_row_extent(y).mean())

    def locate_rows_from_bone(self) -> tuple[float, float] | None:
        """Return None when the slice has no bone hole."""
        interior_mask = cv2.erode(self._slice_mask.astype(np.uint8), np.ones(self._kernel_shape, np.uint8)) > 0
        hole = _find_largest_component(self._backdrop_mask & interior_mask)
        if hole is None or hole.area_px <= self.square_size_px**2 / 4:
            return None
        # The muscles lie on the side of the bone that is further from the end of the slice.
        hole_bottom = hole.top + hole.height
        if hole.top - self._top > self._bottom - hole_bottom:
            bone_y, end_y = hole.top, self._top
        else:
            bone_y, end_y = hole_bottom, self._bottom
        middle_y = bone_y + np.sign(end_y - bone_y) * (self.square_size_px + self._offset_px)
        return middle_y, self._get_semitendinosus_y(bone_y, end_y)

    def locate_rows_from_fat_seam(self) -> tuple[float, float]:
        levels = np.clip(self._redness[self._meat_mask] * 4, 0, 255).astype(int)
        kernel = np.ones((round(self.square_size_px * 1.2),) * 2, np.uint8)
        interior_mask = cv2.erode(self._meat_mask.astype(np.uint8), kernel) > 0
        fat_mask = self._redness * 4 <= compute_otsu_threshold(np.bincount(levels))
        seam = _find_largest_component(interior_mask & fat_mask)
        if seam is None:
            raise FoodQCError("the slice shows neither a bone hole nor fat between its muscles")
        # The semitendinosus is at the more marbled end, which is the less red one.
        candidates = [self._get_semitendinosus_y(seam.centroid_y, end_y) for end_y in (self._top, self._bottom)]
        return seam.centroid_y, min(candidates, key=self._compute_midline_redness)

    def locate_lateral_muscles(self, y: float) -> tuple[float, float]:
        """Return the x of the biceps femoris and of the semimembranosus in row `y`."""
        left, right = self._get_row_extent(y)
        is_lean = self._redness[self._clip_row(y), left : right + 1] >= self._redness[self._meat_mask].mean()
        left_fat_px = int(is_lean.argmax())
        right_fat_px = int(is_lean[::-1].argmax())
        left_x = left + left_fat_px + self.square_size_px / 2 + self._offset_px
        right_x = right - right_fat_px - self.square_size_px / 2 - self._offset_px
        # The biceps femoris lies under the thicker layer of subcutaneous fat.
        return (left_x, right_x) if left_fat_px > right_fat_px else (right_x, left_x)

    def _clip_row(self, y: float) -> int:
        return int(np.clip(y, self._top, self._bottom))

    def _get_row_extent(self, y: float) -> np.ndarray:
        """Return the first and last column of the slice in row `y`."""
        return np.flatnonzero(self._slice_mask[self._clip_row(y)])[[0, -1]]

    def _get_semitendinosus_y(self, landmark_y: float, end_y: float) -> float:
        return end_y - (end_y - landmark_y) / 4 - np.sign(end_y - landmark_y) * self.square_size_px / 2

    def _compute_midline_redness(self, y: float) -> float:
        size_px = round(self.square_size_px)
        return float(cv2.getRectSubPix(self._redness, (size_px, size_px), (self.get_midline_x(y), y)).mean())
