"""Exporting annotated images in each supported format, one image at a time."""

import io
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from foodqc.formats.annotations import coco, labelme, masks, yolo
from foodqc.formats.annotations.common import AnnotatedImage
from foodqc.formats.table_writer import encode_csv, write_csv
from foodqc.io.paths import normalize_path
from foodqc.regions import raster

_REGION_TABLE_COLUMNS = (
    *("image", "product", "sample", "label", "author"),
    *("area_px", "perimeter_px", "area_mm2", "perimeter_mm", "centroid_x", "centroid_y"),
)


@dataclass(frozen=True)
class ExportFormat:
    """A format that `write_annotations` can write."""

    title: str
    suffix: str
    """The extension of the output file, with its dot."""
    writer: Callable[[IO[bytes], Iterable[AnnotatedImage], Mapping[str, int]], None]


def make_unique_paths(paths: Sequence[str]) -> list[str]:
    """Return `paths` normalised so that they cannot escape the export directory, with a number added to repeats."""
    counts: Counter[str] = Counter()
    unique_paths = []
    for raw_path in paths:
        path = normalize_path("/" + raw_path)
        counts[path.casefold()] += 1
        occurrence = counts[path.casefold()]
        stem, suffix = posixpath.splitext(path)
        unique_paths.append(path if occurrence == 1 else f"{stem} ({occurrence}){suffix}")
    return unique_paths


def write_annotations(
    format_name: str, stream: IO[bytes], images: Iterable[AnnotatedImage], class_numbers: Mapping[str, int]
) -> None:
    """Write `images` to `stream`. `format_name` is a key of `EXPORT_FORMATS`, and `class_numbers` is keyed by label."""
    EXPORT_FORMATS[format_name].writer(stream, images, class_numbers)


def _assign_stems(images: Iterable[AnnotatedImage]) -> Iterator[tuple[str, AnnotatedImage]]:
    """Yield `(stem, image)`. `1.jpg` and `1.png` cannot share `1.json`, so the second stem retains its extension."""
    used_stems = set()
    for image in images:
        stem = posixpath.splitext(image.file.path)[0]
        yield (image.file.path if stem.casefold() in used_stems else stem), image
        used_stems.add(stem.casefold())


def _write_entry(archive: ZipFile, name: str, data: bytes) -> None:
    archive.writestr(name, data, ZIP_DEFLATED if name.endswith((".json", ".txt")) else ZIP_STORED)


def _write_labelme(stream: IO[bytes], images: Iterable[AnnotatedImage], class_numbers: Mapping[str, int]) -> None:
    with ZipFile(stream, "w") as archive:
        for stem, image in _assign_stems(images):
            _write_entry(archive, f"{stem}.json", labelme.encode_document(image))
            _write_entry(archive, image.file.path, image.file.read())


def _write_yolo(stream: IO[bytes], images: Iterable[AnnotatedImage], class_numbers: Mapping[str, int]) -> None:
    labels = list(class_numbers)
    splits = set()
    with ZipFile(stream, "w") as archive:
        for stem, image in _assign_stems(images):
            split = image.split or "train"
            splits.add(split)
            # Trainers locate labels by replacing the last `images` directory with `labels`, so only one may occur.
            name = re.sub(r"(?<=/)(images|labels)(?=/)", r"\1_", f"{split}/{stem}")
            _write_entry(archive, f"labels/{name}.txt", yolo.encode_label_file(image, labels))
            _write_entry(archive, f"images/{name}{posixpath.splitext(image.file.path)[1]}", image.file.read())
        _write_entry(archive, "data.yaml", yolo.encode_dataset_config(labels, splits))


def _write_masks(stream: IO[bytes], images: Iterable[AnnotatedImage], class_numbers: Mapping[str, int]) -> None:
    with ZipFile(stream, "w") as archive:
        for stem, image in _assign_stems(images):
            class_map = raster.rasterize_labels(image.regions, class_numbers, image.width, image.height)
            _write_entry(archive, f"{stem}.png", masks.encode_png(class_map))
        class_rows = [(number, label) for label, number in class_numbers.items()]
        _write_entry(archive, "classes.csv", encode_csv([("number", "label"), *class_rows]))


def _write_region_table(stream: IO[bytes], images: Iterable[AnnotatedImage], class_numbers: Mapping[str, int]) -> None:
    text_stream = io.TextIOWrapper(stream, "utf-8-sig", newline="")
    write_csv(text_stream, _generate_region_rows(images))
    text_stream.detach()  # Flushes, and leaves `stream` open.


def _generate_region_rows(images: Iterable[AnnotatedImage]) -> Iterator[Sequence[object]]:
    yield _REGION_TABLE_COLUMNS
    for image in images:
        for region in image.regions:
            area_px = region.shape.area
            perimeter_px = region.shape.length
            centroid = region.shape.centroid
            area_mm2 = area_px / image.px_per_mm**2 if image.px_per_mm else None
            perimeter_mm = perimeter_px / image.px_per_mm if image.px_per_mm else None
            yield (
                *(image.file.path, image.product, image.sample, region.label, image.author),
                *(area_px, perimeter_px, area_mm2, perimeter_mm, centroid.x, centroid.y),
            )


EXPORT_FORMATS = {
    "coco": ExportFormat("COCO", ".json", coco.write_document),
    "labelme": ExportFormat("LabelMe, with the photos", ".zip", _write_labelme),
    "yolo": ExportFormat("YOLO segmentation, with the photos", ".zip", _write_yolo),
    "masks": ExportFormat("PNG masks", ".zip", _write_masks),
    "csv": ExportFormat("Table of regions", ".csv", _write_region_table),
}
