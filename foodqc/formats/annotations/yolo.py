"""YOLO segmentation: one text file for each image, with coordinates as fractions of its size."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import shapely
import yaml
from shapely import Geometry

from foodqc import limits
from foodqc.errors import InvalidFileError
from foodqc.formats.annotations.common import AnnotatedImage, ParsedAnnotation, ParsedShape
from foodqc.io.files import File
from foodqc.regions import shapes

_LABEL_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0)?([ \t]+[-+.\deE]+){4,}[ \t]*(\r|\n|$)")
_YAML_SUFFIXES = (".yaml", ".yml")
_MAX_SNIFFED_FILE_BYTES = 16 * limits.MB


def is_class_list(file: File) -> bool:
    """Return whether the name of `file` marks a list of class names."""
    return file.suffix in (*_YAML_SUFFIXES, ".names") or posixpath.basename(file.path).lower() == "classes.txt"


def read_class_names(file: File) -> dict[int, str]:
    """Return names by class index, from a dataset's YAML file or from a text file with one name per line."""
    try:
        text = file.read(limits.MB).decode("utf-8-sig")
        names = yaml.safe_load(text)["names"] if file.suffix in _YAML_SUFFIXES else text.strip().splitlines()
        indexed_names = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(index): str(name) for index, name in indexed_names if not isinstance(name, list | dict)}
    except (yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError):
        raise InvalidFileError(f"{file.path} does not list YOLO class names under “names”.") from None


def is_label_file(file: File) -> bool:
    """Return whether `file` is a text file that is under a `labels` directory or begins with a label line."""
    if file.suffix != ".txt":
        return False
    if "labels" in file.path.lower().split("/")[:-1]:
        return True
    return file.size < _MAX_SNIFFED_FILE_BYTES and bool(_LABEL_LINE.match(file.read()))


def read_label_file(file: File, class_names: Mapping[int, str]) -> ParsedAnnotation:
    """Return the annotation in `file`. Its image has the same path under `images`, or else the same stem."""
    stem = posixpath.splitext(file.path)[0]
    image_stem = re.sub(r"(^|/)labels/(?!.*/labels/)", r"\1images/", stem, flags=re.IGNORECASE)
    references = list(dict.fromkeys([image_stem, posixpath.basename(stem)]))
    return ParsedAnnotation(file, references, partial(_load_shapes, file, class_names))


def _load_shapes(file: File, class_names: Mapping[int, str], width: int, height: int) -> Iterator[ParsedShape]:
    for line_number, line in enumerate(file.read().decode("utf-8-sig").splitlines(), start=1):
        if not line.strip():
            continue
        location = f"{file.path}, line {line_number}"
        try:
            class_index, *coordinates = map(float, line.split())
            points = shapes.parse_vertices(coordinates)
        except ValueError:
            raise InvalidFileError(f"{location} is not a class number and pairs of coordinates.") from None
        if not len(points) or np.abs(points).max() > 2:
            raise InvalidFileError(f"{location}: coordinates must be fractions of the photo, from 0 to 1.")
        geometry = _create_geometry(points * (width, height))
        yield ParsedShape(class_names.get(int(class_index), f"class {class_index:g}"), geometry)


def _create_geometry(points: np.ndarray) -> Geometry:
    if len(points) != 2:
        return shapes.create_polygon(points)
    centre, size = points  # A detection box.
    return shapes.create_rectangle(*(centre - size / 2), *(centre + size / 2))


def encode_label_file(image: AnnotatedImage, labels: Sequence[str]) -> bytes:
    """Return one line for each region of `image`. A class index is a position in `labels`."""
    lines = []
    for region in image.regions:
        fractions = (_join_rings(region.shape) / (image.width, image.height)).ravel()
        coordinates = " ".join(f"{fraction:.8f}" for fraction in fractions)
        lines.append(f"{labels.index(region.label)} {coordinates}\n")
    return "".join(lines).encode()


def encode_dataset_config(labels: Sequence[str], splits: set[str]) -> bytes:
    """Return `data.yaml`. Trainers require `val`, so it is the training directory if `splits` lacks it."""
    directories = {name: f"images/{name if name in splits else 'train'}" for name in ("train", "val", *splits)}
    return yaml.safe_dump(directories | {"names": dict(enumerate(labels))}, allow_unicode=True).encode()


def _join_rings(geometry: Geometry) -> np.ndarray:
    """Return `geometry` as one ring of shape `(vertex count, 2)`, because YOLO has no holes or multipolygons.

    Each further ring is spliced in at its nearest vertex, with a zero-width channel there and back.
    """
    from scipy.spatial import KDTree

    rings = shapely.get_rings(shapes.list_polygons(shapely.orient_polygons(geometry)))
    path, *remaining_rings = (shapely.get_coordinates(ring)[:-1] for ring in rings)
    while remaining_rings:
        tree = KDTree(path)
        neighbours = [tree.query(ring) for ring in remaining_rings]
        nearest_index = int(np.argmin([distances.min() for distances, _ in neighbours]))
        ring = remaining_rings.pop(nearest_index)
        distances, path_indices = neighbours[nearest_index]
        ring_start = int(distances.argmin())
        splice_index = path_indices[ring_start]
        closed_ring = [ring[ring_start:], ring[: ring_start + 1]]
        path = np.concatenate([path[: splice_index + 1], *closed_ring, path[splice_index:]])
    return path
