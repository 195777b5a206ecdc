"""LabelMe: one JSON file for each image."""

import base64
import json
import math
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NotRequired, TypedDict

import shapely
from shapely import Geometry, MultiPolygon

from foodqc.formats.annotations import masks
from foodqc.formats.annotations.common import AnnotatedImage, ParsedAnnotation, ParsedShape, parse_image_size
from foodqc.io.files import File, is_image_path
from foodqc.io.paths import normalize_path
from foodqc.regions import raster, shapes
from foodqc.regions.shapes import LabelledGeometry


class _Shape(TypedDict):
    label: str | None
    points: list[list[float]]
    shape_type: NotRequired[str]
    group_id: NotRequired[int | None]
    mask: NotRequired[str]
    """A base64 PNG."""


class _Document(TypedDict):
    shapes: list[_Shape]
    imagePath: NotRequired[str]
    imageData: NotRequired[str | None]
    imageWidth: NotRequired[int]
    imageHeight: NotRequired[int]


def parse_document(file: File, document: _Document) -> Iterator[ParsedAnnotation]:
    """Yield the one annotation in `document`, the content of `file`."""
    stem = posixpath.splitext(file.path)[0]
    yield ParsedAnnotation(
        source=file,
        image_references=[str(document.get("imagePath") or stem), posixpath.basename(stem)],
        image_size=parse_image_size(document.get("imageWidth"), document.get("imageHeight")),
        shape_loader=partial(_load_shapes, document["shapes"]),
        embedded_image=_decode_embedded_image(file, document),
    )


def _decode_embedded_image(file: File, document: _Document) -> File | None:
    """Return `imageData` as a file in the directory of `file`, named after `imagePath` or else after `file`."""
    encoded_data = document.get("imageData")
    if not encoded_data:
        return None
    data = base64.b64decode(encoded_data)
    declared_path = normalize_path(str(document.get("imagePath") or ""))
    if is_image_path(declared_path):
        return File.from_bytes(posixpath.join(posixpath.dirname(file.path), posixpath.basename(declared_path)), data)
    suffix = ".png" if data.startswith(b"\x89PNG") else ".jpg"
    return File.from_bytes(posixpath.splitext(file.path)[0] + suffix, data)


def _load_shapes(entries: list[_Shape], width: int, height: int) -> Iterator[ParsedShape]:
    """Shapes with the same label and `group_id` are merged into one region."""
    geometries_by_region = defaultdict(list)
    for index, entry in enumerate(entries):
        label = str(entry["label"] or "")
        geometry = _parse_geometry(entry)
        group_id = entry.get("group_id")
        region_key = index if group_id is None or geometry.is_empty else f"group {group_id}"
        geometries_by_region[label, region_key].append(geometry)
    for (label, _), geometries in geometries_by_region.items():
        yield ParsedShape(label, geometries[0] if len(geometries) == 1 else shapes.merge_geometries(geometries))


def _parse_geometry(entry: _Shape) -> Geometry:
    points = shapes.parse_vertices(entry["points"])
    match entry.get("shape_type") or "polygon":
        case "rectangle" if len(points) == 2:
            return shapes.create_rectangle(*points.ravel())
        case "polygon" | "rectangle" | "oriented_rectangle":
            return shapes.create_polygon(points)
        case "circle":
            radius = math.dist(*points)
            return shapes.create_ellipse(points[0, 0], points[0, 1], radius, radius)
        case "mask":
            values = masks.read_mask_values(File.from_bytes("A shape's mask", base64.b64decode(entry["mask"])))
            return raster.polygonize_mask(values > 0, int(points[0, 0]), int(points[0, 1]))
    return MultiPolygon()


def encode_document(image: AnnotatedImage) -> bytes:
    """Return the LabelMe file of `image`, without embedded image data."""
    entries = []
    for group_id, region in enumerate(image.regions, start=1):
        entries += _encode_region(region, group_id, image)
    document: dict[str, object] = {
        "version": "5.5.0",
        "flags": {},
        "shapes": entries,
        "imagePath": posixpath.basename(image.file.path),
        "imageData": None,
        "imageHeight": image.height,
        "imageWidth": image.width,
    }
    return json.dumps(document, ensure_ascii=False).encode()


def _encode_region(region: LabelledGeometry, group_id: int, image: AnnotatedImage) -> list[dict[str, object]]:
    """Return one mask shape for a region with holes. Otherwise return its polygons, which share `group_id`."""
    polygons = shapes.list_polygons(region.shape)
    entry: dict[str, object] = {"label": region.label, "group_id": None, "description": "", "flags": {}}
    if any(polygon.interiors for polygon in polygons):
        (rows, columns), mask = raster.rasterize_window(region.shape, image.width, image.height)
        corners = [[int(columns.start), int(rows.start)], [int(columns.stop) - 1, int(rows.stop) - 1]]
        encoded_mask = base64.b64encode(masks.encode_png(mask.astype("uint8"))).decode()
        return [entry | {"shape_type": "mask", "points": corners, "mask": encoded_mask}]
    entry |= {"shape_type": "polygon", "group_id": group_id if len(polygons) > 1 else None}
    return [entry | {"points": shapely.get_coordinates(polygon)[:-1].tolist()} for polygon in polygons]
