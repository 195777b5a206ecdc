"""Detecting and parsing the annotation files among the files of an import."""

import json
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from foodqc import limits
from foodqc.errors import InvalidFileError
from foodqc.formats.annotations import coco, cvat, imagej, label_studio, labelme, via, yolo
from foodqc.formats.annotations.common import ParsedAnnotation, translate_parse_errors
from foodqc.io.files import File


@dataclass
class AnnotationScan:
    """The result of `read_annotations`."""

    annotations: list[ParsedAnnotation] = field(default_factory=list)
    formats: dict[File, str] = field(default_factory=dict)
    """Every file that was treated as an annotation file, with its format's name, or "" if it was rejected."""
    errors: list[str] = field(default_factory=list)


class _ParsedFile(NamedTuple):
    format_name: str
    annotations: Iterable[ParsedAnnotation]


def read_annotations(files: Sequence[File]) -> AnnotationScan:
    """Parse those of `files` that are annotation files. An invalid one is listed in `errors`, and the rest are read."""
    scan = AnnotationScan()
    class_names_by_directory: dict[str, dict[int, str]] = {}
    # YOLO class lists are read first, because label files refer to them.
    for file in sorted(files, key=lambda file: not yolo.is_class_list(file)):
        try:
            with translate_parse_errors(file):
                if yolo.is_class_list(file):
                    class_names_by_directory[posixpath.dirname(file.path)] = yolo.read_class_names(file)
                    scan.formats[file] = "YOLO"
                elif parsed_file := _parse_file(file, class_names_by_directory):
                    # `list` completes the parsing first, so that a rejected file contributes nothing.
                    scan.annotations += list(parsed_file.annotations)
                    scan.formats[file] = parsed_file.format_name
        except InvalidFileError as error:
            scan.formats[file] = ""
            scan.errors.append(str(error))
    return scan


def _parse_file(file: File, class_names_by_directory: Mapping[str, dict[int, str]]) -> _ParsedFile | None:
    if file.suffix == ".json":
        return _parse_json_file(file)
    if file.suffix == ".xml":
        return _ParsedFile("CVAT", cvat.read_document(file))
    if file.suffix == ".roi":
        return _ParsedFile("ImageJ", [imagej.read_roi(file)])
    if yolo.is_label_file(file):
        nearest_directory = max(
            class_names_by_directory, key=lambda path: (file.path.startswith(path), len(path)), default=""
        )
        return _ParsedFile("YOLO", [yolo.read_label_file(file, class_names_by_directory.get(nearest_directory, {}))])
    return None


def _has_keys(value: object, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def _parse_json_file(file: File) -> _ParsedFile:
    try:
        document = json.loads(file.read(limits.ANNOTATION_FILE_BYTES))
    except ValueError as error:
        raise InvalidFileError(f"{file.path} is not valid JSON: {error}.") from None
    if _has_keys(document, "shapes"):
        return _ParsedFile("LabelMe", labelme.parse_document(file, document))
    if _has_keys(document, "images"):
        return _ParsedFile("COCO", coco.parse_document(file, document))
    tasks = document if isinstance(document, list) else [document]
    if tasks and _has_keys(tasks[0], "annotations", "data"):
        return _ParsedFile("Label Studio", label_studio.parse_tasks(file, tasks))
    via_images = document.get(via.PROJECT_IMAGES_KEY, document) if isinstance(document, dict) else {}
    if _has_keys(next(iter(via_images.values()), None), "regions"):
        return _ParsedFile("VIA", via.parse_images(file, via_images))
    raise InvalidFileError(f"{file.path} is not LabelMe, COCO, VIA or Label Studio JSON.")
