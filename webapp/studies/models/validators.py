"""Field validators. Migrations refer to them by name."""

from django.core.exceptions import ValidationError

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.imaging.scale import validate_px_per_mm


def validate_finite(value: float) -> None:
    """Reject NaN, and any `value` whose magnitude is `limits.NUMBER` or more."""
    if not abs(value) < limits.NUMBER:
        raise ValidationError(f"The value must be finite and below {limits.NUMBER:g} in magnitude; got {value:g}.")


def validate_scale(px_per_mm: float) -> None:
    """Reject an implausible image scale."""
    try:
        validate_px_per_mm(px_per_mm)
    except FoodQCError as error:
        raise ValidationError(str(error)) from None
