"""The scale of an image, in pixels per millimetre."""

from foodqc import limits
from foodqc.errors import FoodQCError


def validate_px_per_mm(px_per_mm: float | None) -> None:
    """Raise `FoodQCError` if `px_per_mm` is NaN or outside the accepted range. None means that it is unknown."""
    if px_per_mm is not None and not limits.MIN_PX_PER_MM <= px_per_mm <= limits.MAX_PX_PER_MM:
        raise FoodQCError(
            f"The scale must be between {limits.MIN_PX_PER_MM:g} and {limits.MAX_PX_PER_MM:,.0f} px/mm; "
            f"got {px_per_mm:g}."
        )
