"""COCO instance segmentation: one JSON file for all images."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import IO, NotRequired, TypedDict

import shapely
from shapely import Geometry

from foodqc.formats.annotations import run_lengths
from foodqc.formats.annotations.common import AnnotatedImage, ParsedAnnotation, ParsedShape, parse_image_size
from foodqc.io.files import File
from foodqc.regions import raster, shapes


class _RunLengthMask(TypedDict):
    counts: str | list[int]
    """In column-major order."""
    size: list[int]
    """Height and width."""


class _Annotation(TypedDict):
    image_id: int | str
    category_id: int | str
    segmentation: NotRequired[_RunLengthMask | list[list[float]]]
    bbox: NotRequired[list[float]]


class _Image(TypedDict):
    id: int | str
    file_name: str
    width: NotRequired[int]
    height: NotRequired[int]


class _Category(TypedDict):
    id: int | str
    name: str


class _Document(TypedDict):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def parse_document(file: File, document: _Document) -> Iterator[ParsedAnnotation]:
    """Yield one annotation for each image that `document`, the content of `file`, lists."""
    labels_by_id = {str(category["id"]): str(category["name"]) for category in document["categories"]}
    entries_by_image_id = defaultdict(list)
    for entry in document["annotations"]:
        entries_by_image_id[str(entry["image_id"])].append(entry)
    unlisted_ids = entries_by_image_id.keys() - {str(image["id"]) for image in document["images"]}
    if unlisted_ids:
        raise ValueError(f"annotations refer to image id {min(unlisted_ids)}, which is not listed")
    for image in document["images"]:
        yield ParsedAnnotation(
            source=file,
            image_references=[str(image["file_name"])],
            shape_loader=partial(_load_shapes, entries_by_image_id[str(image["id"])], labels_by_id),
            image_size=parse_image_size(image.get("width"), image.get("height")),
        )


def _load_shapes(
    entries: list[_Annotation], labels_by_id: Mapping[str, str], width: int, height: int
) -> Iterator[ParsedShape]:
    for entry in entries:
        yield ParsedShape(labels_by_id[str(entry["category_id"])], _parse_geometry(entry, width, height))


def _parse_geometry(entry: _Annotation, width: int, height: int) -> Geometry:
    segmentation = entry.get("segmentation")
    if isinstance(segmentation, dict):
        if list(segmentation["size"]) != [height, width]:
            raise ValueError(f"a run-length mask must have size [{height}, {width}]; got {segmentation['size']}")
        counts = segmentation["counts"]
        if isinstance(counts, str):
            counts = run_lengths.decompress_coco_counts(counts)
        return raster.polygonize_mask(run_lengths.decode_run_lengths(counts, width * height).reshape(width, height).T)
    if segmentation:
        return shapes.merge_geometries([shapes.create_polygon(points) for points in segmentation])
    left, top, box_width, box_height = map(float, entry.get("bbox") or [0] * 4)
    return shapes.create_rectangle(left, top, left + box_width, top + box_height)


def write_document(stream: IO[bytes], images: Iterable[AnnotatedImage], class_numbers: Mapping[str, int]) -> None:
    """Write `images` to `stream`, holding one image's regions in memory at a time."""
    image_entries = []
    annotation_id = 0
    stream.write(b'{"info": {"description": "Exported by FoodQC"}, "licenses": [], "annotations": [')
    for image_id, image in enumerate(images, start=1):
        image_entries.append(
            {"id": image_id, "file_name": image.file.path, "width": image.width, "height": image.height}
        )
        for region in image.regions:
            annotation_id += 1
            left, top, right, bottom = region.shape.bounds
            entry = {
                "id": annotation_id,
                "image_id": image_id,
                "category_id": class_numbers[region.label],
                "iscrowd": 0,
                "bbox": [round(value, 3) for value in (left, top, right - left, bottom - top)],
                **_encode_segmentation(region.shape, image),
            }
            separator = "," if annotation_id > 1 else ""
            stream.write(f"{separator}\n{json.dumps(entry)}".encode())
    categories = [{"id": number, "name": name, "supercategory": ""} for name, number in class_numbers.items()]
    stream.write(f'],\n"images": {json.dumps(image_entries)},\n"categories": {json.dumps(categories)}}}\n'.encode())


def _encode_segmentation(geometry: Geometry, image: AnnotatedImage) -> dict[str, object]:
    """Return `segmentation` and `area`. COCO polygons cannot have holes, so such a region is run-length encoded."""
    polygons = shapes.list_polygons(geometry)
    if not any(polygon.interiors for polygon in polygons):
        rings = [shapely.get_coordinates(polygon)[:-1].ravel().tolist() for polygon in polygons]
        return {"segmentation": rings, "area": round(geometry.area, 3)}
    counts = run_lengths.encode_run_lengths(raster.to_mask(geometry, image.width, image.height).ravel("F"))
    return {"segmentation": {"counts": counts, "size": [image.height, image.width]}, "area": sum(counts[1::2])}
