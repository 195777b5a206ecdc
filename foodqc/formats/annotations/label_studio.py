"""Label Studio's full JSON export. Coordinates are percentages of the image's size."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NotRequired, TypedDict
from urllib.parse import unquote

import numpy as np
from shapely import Geometry, MultiPolygon, affinity

from foodqc.formats.annotations.common import ParsedAnnotation, ParsedShape, parse_image_size
from foodqc.io.files import File
from foodqc.regions import raster, shapes

_SHAPE_TYPES = ("polygon", "rectangle", "ellipse", "brush", "keypoint", "vector")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
"""Label Studio adds this to the name of an uploaded file."""


class _Result(TypedDict):
    id: NotRequired[str]
    type: str
    value: dict[str, Any]
    """Its keys depend on `type`."""
    original_width: NotRequired[int]
    original_height: NotRequired[int]


class _Annotation(TypedDict):
    result: list[_Result]
    completed_by: NotRequired[int | dict[str, object]]
    was_cancelled: NotRequired[bool]


class _Task(TypedDict):
    data: dict[str, object]
    file_upload: NotRequired[str]
    annotations: list[_Annotation]


def parse_tasks(file: File, tasks: list[_Task]) -> Iterator[ParsedAnnotation]:
    """Yield each annotation in `tasks`, the content of `file`, that was not cancelled."""
    for task in tasks:
        references = _list_image_references(task)
        for annotation in task["annotations"]:
            if annotation.get("was_cancelled"):
                continue
            results = annotation["result"]
            sizes = (parse_image_size(entry.get("original_width"), entry.get("original_height")) for entry in results)
            yield ParsedAnnotation(
                source=file,
                image_references=references,
                shape_loader=partial(_load_shapes, results),
                image_size=next(filter(None, sizes), None),
                author=_format_author(annotation.get("completed_by")),
            )


def _list_image_references(task: _Task) -> list[str]:
    image_url = task["data"].get("image") or next(iter(task["data"].values()), "")
    paths = [unquote(str(name).rpartition("?d=")[2]) for name in (task.get("file_upload"), image_url) if name]
    return paths + [_UPLOAD_PREFIX.sub("", posixpath.basename(path)) for path in paths]


def _format_author(user: int | Mapping[str, object] | None) -> str:
    identifier = (user.get("email") or user.get("id")) if isinstance(user, Mapping) else user
    return f"Label Studio user {identifier}" if identifier else ""


def _load_shapes(results: list[_Result], width: int, height: int) -> Iterator[ParsedShape]:
    """A shape's label is in its own result, or in a separate result with the same id."""
    labels_by_id = {result.get("id"): result["value"].get("labels") for result in results if result["type"] == "labels"}
    for result in results:
        shape_type = result["type"].removesuffix("labels")
        if shape_type in _SHAPE_TYPES:
            labels = result["value"].get(result["type"]) or labels_by_id.get(result.get("id")) or [""]
            yield ParsedShape(str(labels[0]), _parse_geometry(shape_type, result, width, height))


def _parse_geometry(shape_type: str, result: _Result, width: int, height: int) -> Geometry:
    value = result["value"]
    px_per_percent = np.array([width, height]) / 100

    def parse_pair(x_key: str, y_key: str) -> np.ndarray:
        (pair,) = shapes.parse_vertices([value[x_key], value[y_key]])
        return pair * px_per_percent

    match shape_type:
        case "polygon":
            return shapes.create_polygon(shapes.parse_vertices(value["points"]) * px_per_percent)
        case "rectangle":
            top_left = parse_pair("x", "y")
            rectangle = shapes.create_rectangle(*top_left, *(top_left + parse_pair("width", "height")))
            return affinity.rotate(rectangle, value.get("rotation", 0), origin=tuple(top_left))
        case "ellipse":
            x, y = parse_pair("x", "y")
            radius_x, radius_y = parse_pair("radiusX", "radiusY")
            return shapes.create_ellipse(x, y, radius_x, radius_y, value.get("rotation", 0))
        case "brush":
            rgba = _decode_brush(value["rle"], 4 * width * height).reshape(height, width, 4)
            return raster.polygonize_mask(rgba[..., 3] > 127)
    return MultiPolygon()


class _BitReader:
    """Reads big-endian unsigned integers of any width from a byte string."""

    def __init__(self, data: bytes) -> None:
        self._bits = "".join(f"{byte:08b}" for byte in data)
        self._position = 0

    def read(self, bit_count: int) -> int:
        start = self._position
        self._position += bit_count
        return int(self._bits[start : self._position], 2)


def _decode_brush(encoded_bytes: list[int], expected_length: int) -> np.ndarray:
    """Return flat RGBA bytes from a bit stream that has a header of field widths, then repeated or literal runs."""
    reader = _BitReader(bytes(encoded_bytes))
    declared_length = reader.read(32)
    if declared_length != expected_length:
        raise ValueError(f"a brush mask must have {expected_length} values to match its image; got {declared_length}")
    value_bit_count = reader.read(5) + 1
    length_bit_counts = [reader.read(4) + 1 for _ in range(4)]
    values = np.zeros(expected_length, np.uint8)
    position = 0
    while position < expected_length:
        is_repeated = reader.read(1)
        run_length = reader.read(length_bit_counts[reader.read(2)]) + 1
        if is_repeated:
            values[position : position + run_length] = reader.read(value_bit_count)
        else:
            values[position : position + run_length] = [reader.read(value_bit_count) for _ in range(run_length)]
        position += run_length
    return values
