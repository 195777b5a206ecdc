"""The clicks and boxes that prompt SAM, in image pixels."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

Point = tuple[float, float]


class Box(NamedTuple):
    """An axis-aligned rectangle."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def size(self) -> float:
        """The length of the longer side."""
        return max(self.right - self.left, self.bottom - self.top)

    def contains(self, other: "Box") -> bool:
        """Return whether `other` lies inside this box or on its boundary."""
        return (
            self.left <= other.left
            and self.top <= other.top
            and self.right >= other.right
            and self.bottom >= other.bottom
        )

    def get_centred_window(self, size: float, image_width: int, image_height: int) -> "Box":
        """Return a square of `size` with this box's centre, shifted and clipped to fit the image, in whole pixels."""
        width = min(round(size), image_width)
        height = min(round(size), image_height)
        left = round(np.clip((self.left + self.right - width) / 2, 0, image_width - width))
        top = round(np.clip((self.top + self.bottom - height) / 2, 0, image_height - height))
        return Box(left, top, left + width, top + height)


@dataclass
class Prompt:
    """Points to `include` in the object and to `exclude` from it, and optionally its bounding `box`."""

    include: list[Point] = field(default_factory=list)
    exclude: list[Point] = field(default_factory=list)
    box: Box | None = None

    @property
    def corners(self) -> list[Point]:
        """The top left and bottom right corners of `box`, if there is one."""
        return [self.box[:2], self.box[2:]] if self.box else []

    @property
    def points(self) -> np.ndarray:
        """Points × 2: the corners, then the points to include, then those to exclude."""
        return np.array([*self.corners, *self.include, *self.exclude])

    @property
    def bounds(self) -> Box:
        """The bounding box of `points`."""
        points = self.points
        return Box(*points.min(axis=0), *points.max(axis=0))
