"""Settings of the measurement procedures. Forms, API fields and command options are derived from these classes.

This module imports no imaging library, so that the command line can build its options quickly.
"""

from typing import Literal

from pydantic import ConfigDict, Field

from foodqc.schema import Schema


class PoreSettings(Schema):
    """Settings of `pores.find_pores`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    threshold: Literal["otsu", "intermodes", "fixed"] = Field(
        default="otsu",
        title="Threshold",
        json_schema_extra={
            "labels": {
                "otsu": "Automatic (Otsu)",
                "intermodes": "Between two peaks (intermodes)",
                "fixed": "Fixed darkness",
            }
        },
    )
    darker_by_pct: float = Field(
        default=20.0, ge=1, le=95, title="A pore is darker by (%)", description="Used by the fixed threshold only."
    )
    """The minimum darkness of a pore relative to the shading around it."""
    sharpen: float = Field(default=0.5, ge=0, le=3, title="Sharpening")
    """The amount of the unsharp mask."""
    shading_window_pct: float = Field(
        default=50.0,
        ge=0,
        le=100,
        title="Shading window (% of the photo)",
        description="Keep it wider than the largest pore. 0 is off.",
    )
    """The width of the shading filter, as a percentage of the longer side."""
    min_area_px: int = Field(default=4, ge=1, le=10**6, title="Smallest pore (px)")
    region_px: int = Field(
        default=0,
        ge=0,
        le=20_000,
        title="Side of the five fields (px)",
        description="Measures five square fields. 0 measures the whole photo.",
    )
    skip_backdrop: bool = Field(default=True, title="Leave out a plain backdrop")


class TissueSettings(Schema):
    """Settings of `tissue.find_elements`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    walls: Literal["dark", "bright"] = Field(
        default="dark", title="The walls are", json_schema_extra={"labels": {"dark": "Dark", "bright": "Bright"}}
    )
    blur_px: float = Field(default=2.0, ge=0, le=20, title="Smoothing (px)")
    """The standard deviation of the Gaussian filter."""
    level: int = Field(default=0, ge=0, le=254, title="Grey level", description="0 sets it for each photo (Otsu).")
    """The threshold between the walls and the elements that they enclose."""
    min_area_px: int = Field(default=80, ge=4, le=10**6, title="Smallest element (px)")
    keep_border: bool = Field(default=False, title="Keep elements that the photo's edge cuts")
