"""ImageJ's binary ROI files, alone or in a `RoiSet.zip`."""

import posixpath
import re
import struct
from functools import partial, reduce

import roifile
from shapely import Geometry, MultiPolygon

from foodqc import limits
from foodqc.errors import InvalidFileError
from foodqc.formats.annotations.common import ParsedAnnotation, ParsedShape
from foodqc.io.files import File
from foodqc.regions import shapes

_ROI_SET_SUFFIX = re.compile(r"(^|[_ .-])roi(set|s)?$", re.IGNORECASE)
_MAX_FILE_BYTES = 16 * limits.MB


def is_default_name(label: object) -> bool:
    """Return whether `label` is a name that ImageJ derives from a ROI's position, such as `0012-0345`."""
    return bool(re.fullmatch(r"\d{4,5}(-\d{4,5}){1,2}(-\d+)?", str(label)))


def read_roi(file: File) -> ParsedAnnotation:
    """Return the annotation in `file`.

    A ROI names no image. It belongs to the image named like its set or like itself, else to the only adjacent one.
    """
    directory, stem = posixpath.split(posixpath.splitext(file.path)[0])
    set_name = _ROI_SET_SUFFIX.sub("", posixpath.basename(directory))
    references = [name for name in (set_name, stem) if name]
    return ParsedAnnotation(file, references, partial(_load_shapes, file), matches_adjacent_image=True)


def _load_shapes(file: File, width: int, height: int) -> list[ParsedShape]:
    try:
        roi = roifile.ImagejRoi.frombytes(file.read(_MAX_FILE_BYTES))
    except (ValueError, TypeError, struct.error):
        raise InvalidFileError(f"{file.path} is not an ImageJ ROI, or it is damaged.") from None
    return [ParsedShape(roi.name, _parse_geometry(roi))]


def _get_bounding_box(roi: roifile.ImagejRoi) -> tuple[float, float, float, float]:
    """Return left, top, width and height in pixels."""
    if roi.subpixelrect:
        return roi.xd, roi.yd, roi.widthd, roi.heightd
    return roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top


def _parse_geometry(roi: roifile.ImagejRoi) -> Geometry:
    if roi.composite:
        polygons = (shapes.create_polygon(points) for points in roi.coordinates(multi=True))
        even_odd_fill = reduce(lambda first, second: first.symmetric_difference(second), polygons, MultiPolygon())
        return shapes.repair_geometry(even_odd_fill)
    if roi.roitype in (roifile.ROI_TYPE.POLYGON, roifile.ROI_TYPE.FREEHAND, roifile.ROI_TYPE.TRACED):
        return shapes.create_polygon(roi.coordinates())
    left, top, width, height = _get_bounding_box(roi)
    if roi.roitype == roifile.ROI_TYPE.OVAL:
        return shapes.create_ellipse(left + width / 2, top + height / 2, width / 2, height / 2)
    if roi.roitype == roifile.ROI_TYPE.RECT and roi.subtype == roifile.ROI_SUBTYPE.UNDEFINED:
        radius = min(roi.rounded_rect_arc_size, 0.99 * width, 0.99 * height) / 2
        inset = shapes.create_rectangle(left + radius, top + radius, left + width - radius, top + height - radius)
        return inset.buffer(radius) if radius else inset
    return MultiPolygon()
