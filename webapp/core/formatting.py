"""Formatting of numbers and other values for pages and reports."""

import datetime as dt
import math
from typing import Literal

from django.utils import timezone

MISSING_VALUE = "–"
MAX_DECIMALS = 6


def format_number(value: float | Literal[""] | None, digits: int = 3) -> str:
    """Format `value` to at least `digits` significant digits, with thousands separators and without an exponent.

    None, NaN and "" (an undefined template variable) give a dash.
    """
    if value is None or value == "" or math.isnan(value):
        return MISSING_VALUE
    if not math.isfinite(value):
        return "∞"
    if abs(value) < 1e-9:
        return "0"
    decimals = 0 if value == int(value) else max(0, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{min(decimals, MAX_DECIMALS)}f}".replace("-", "−")


def format_exact(value: float) -> str:
    """Format `value` as it was entered, to 10 significant digits."""
    return f"{value:.10g}"


def format_p_value(p_value: float | None) -> str:
    """Format `p_value` to 3 decimals, or as "< 0.001"."""
    if p_value is None:
        return MISSING_VALUE
    return "< 0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_percent(fraction: float | None) -> str:
    """Format `fraction`, where 1 is 100%, as a whole percentage."""
    return MISSING_VALUE if fraction is None else f"{100 * fraction:.0f}%"


def format_value(value: object) -> str:
    """Format `value` according to its type. Datetimes are converted to the installation's time zone."""
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, dt.datetime):
        return timezone.localtime(value).strftime("%Y-%m-%d %H:%M")
    if value is None or isinstance(value, int | float):
        return format_number(value)
    return str(value)


def format_count(count: int, noun: object) -> str:
    """Return `count` followed by `noun`, which takes an "s" unless `count` is 1."""
    suffix = "" if count == 1 else "s"
    return f"{count:,} {noun}{suffix}"
