"""The XML format "CVAT for images 1.1"."""

from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree
from shapely import Geometry, MultiPolygon, affinity

from foodqc import limits
from foodqc.errors import InvalidFileError
from foodqc.formats.annotations.common import ParsedAnnotation, ParsedShape, parse_image_size
from foodqc.formats.annotations.run_lengths import decode_run_lengths
from foodqc.io.files import File
from foodqc.regions import raster, shapes


def read_document(file: File) -> Iterator[ParsedAnnotation]:
    """Yield one annotation for each `<image>` element of `file`."""
    try:
        root = ElementTree.fromstring(file.read(limits.ANNOTATION_FILE_BYTES))
    except (ParseError, LookupError) as error:
        raise InvalidFileError(f"{file.path} is not valid XML: {error}.") from None
    if root.tag != "annotations" or root.find("image") is None:
        raise InvalidFileError(f"{file.path} is not in the format “CVAT for images 1.1”.")
    for image in root.iterfind("image"):
        name = image.attrib["name"]
        subset = image.get("subset")
        yield ParsedAnnotation(
            source=file,
            image_references=[f"{subset}/{name}", name] if subset else [name],
            shape_loader=partial(_load_shapes, image),
            image_size=parse_image_size(image.get("width"), image.get("height")),
        )


def _load_shapes(image: Element, width: int, height: int) -> Iterator[ParsedShape]:
    for element in image:
        if element.tag != "tag":
            yield ParsedShape(element.get("label", ""), _parse_geometry(element, width * height))


def _parse_numbers(element: Element, *attribute_names: str) -> list[float]:
    return [float(element.attrib[name]) for name in attribute_names]


def _parse_geometry(element: Element, max_pixel_count: int) -> Geometry:
    rotation_degrees = float(element.get("rotation", 0))
    match element.tag:
        case "polygon":
            return shapes.create_polygon([pair.split(",") for pair in element.attrib["points"].split(";")])
        case "box":
            box = shapes.create_rectangle(*_parse_numbers(element, "xtl", "ytl", "xbr", "ybr"))
            return affinity.rotate(box, rotation_degrees)
        case "ellipse":
            x, y, radius_x, radius_y = _parse_numbers(element, "cx", "cy", "rx", "ry")
            return shapes.create_ellipse(x, y, radius_x, radius_y, rotation_degrees)
        case "mask":
            left, top, width, height = map(int, _parse_numbers(element, "left", "top", "width", "height"))
            run_lengths = [int(text) for text in element.attrib["rle"].split(",")]
            mask = decode_run_lengths(run_lengths, min(width * height, max_pixel_count))
            return raster.polygonize_mask(mask.reshape(height, width), left, top)
    return MultiPolygon()
