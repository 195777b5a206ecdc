"""Exports and saved projects of the VGG Image Annotator (VIA), versions 1 and 2."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NotRequired, TypedDict

from shapely import Geometry, MultiPolygon

from foodqc.formats.annotations.common import ParsedAnnotation, ParsedShape
from foodqc.io.files import File
from foodqc.regions import shapes

PROJECT_IMAGES_KEY = "_via_img_metadata"
"""A saved project nests its images under this key. An export has them at the top level."""
_LABEL_ATTRIBUTE_NAMES = ("label", "class", "name", "type")


class _Region(TypedDict):
    shape_attributes: dict[str, Any]
    """Its keys depend on its `name`."""
    region_attributes: NotRequired[dict[str, object]]


class _Image(TypedDict):
    filename: str
    size: NotRequired[int]
    """In bytes."""
    regions: list[_Region] | dict[str, _Region]


def parse_images(file: File, images: Mapping[str, _Image]) -> Iterator[ParsedAnnotation]:
    """Yield an annotation for each of `images` that has regions. VIA also lists images that nobody has opened."""
    for image in images.values():
        regions = list(image["regions"].values()) if isinstance(image["regions"], dict) else image["regions"]
        if regions:
            yield ParsedAnnotation(
                source=file,
                image_references=[str(image["filename"])],
                shape_loader=partial(_load_shapes, regions),
                image_size_bytes=int(image.get("size") or 0),
            )


def _load_shapes(regions: list[_Region], width: int, height: int) -> Iterator[ParsedShape]:
    for region in regions:
        yield ParsedShape(_get_label(region), _parse_geometry(region))


def _get_label(region: _Region) -> str:
    """Return the value of an attribute with a conventional name, or else of the first attribute."""
    attributes = {name.lower(): value for name, value in (region.get("region_attributes") or {}).items()}
    preferred_values = [attributes[name] for name in _LABEL_ATTRIBUTE_NAMES if attributes.get(name)]
    value = next(iter(preferred_values or attributes.values()), "")
    if isinstance(value, dict):  # A group of checkboxes.
        return ", ".join(option for option, is_checked in value.items() if is_checked)
    return "" if value is None else str(value)


def _parse_geometry(region: _Region) -> Geometry:
    shape = region["shape_attributes"]
    match shape["name"]:
        case "polygon":
            return shapes.create_polygon(list(zip(shape["all_points_x"], shape["all_points_y"], strict=True)))
        case "rect":
            left, top, width, height = (float(shape[key]) for key in ("x", "y", "width", "height"))
            return shapes.create_rectangle(left, top, left + width, top + height)
        case "circle" | "ellipse":
            radius_x, radius_y = (float(shape.get("r") or shape[key]) for key in ("rx", "ry"))
            rotation_degrees = math.degrees(shape.get("theta", 0))
            return shapes.create_ellipse(float(shape["cx"]), float(shape["cy"]), radius_x, radius_y, rotation_degrees)
    return MultiPolygon()
