"""The records that annotation readers produce and writers consume."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from shapely import Geometry, MultiPolygon
from shapely.errors import ShapelyError

from foodqc.errors import FoodQCError, InvalidFileError
from foodqc.io.files import File
from foodqc.regions.shapes import LabelledGeometry


class ParsedShape(NamedTuple):
    """One shape of an annotation file, in pixel coordinates."""

    label: str | int
    """A label name, or a mask's class number."""
    geometry: Geometry = MultiPolygon()
    """Empty for a point, a line or any other shape without area."""


@dataclass
class ParsedAnnotation:
    """The shapes of one author on one image, as one file describes them."""

    source: File
    image_references: list[str]
    """Paths or names that may identify the image, in order of preference."""
    shape_loader: Callable[[int, int], Iterable[ParsedShape]]
    """Takes the image's width and height in pixels. No mask is decoded before it is called."""
    image_size: tuple[int, int] | None = None
    """The image's width and height in pixels, if the file declares them."""
    author: str = ""
    embedded_image: File | None = None
    image_size_bytes: int | None = None
    matches_adjacent_image: bool = False
    """Whether the format names no image, so that the only image in the same or the parent directory is used."""

    def load_shapes(self, width: int, height: int) -> list[ParsedShape]:
        """Return the shapes for an image of `width` × `height` pixels. Raise `InvalidFileError` if they do not fit."""
        if self.image_size and self.image_size != (width, height):
            message = (
                f"{self.source.path} was drawn on {self.image_size[0]} × {self.image_size[1]} px, "
                f"but {self.image_references[0]} is {width} × {height} px."
            )
            if self.image_size == (height, width):
                message += " It may have been drawn without the photo's EXIF rotation."
            raise InvalidFileError(message)
        with translate_parse_errors(self.source):
            return list(self.shape_loader(width, height))


@dataclass(frozen=True)
class AnnotatedImage:
    """An image and its regions, as input to a writer."""

    file: File
    """Its path must be unique within the export: see `writing.make_unique_paths`."""
    width: int
    height: int
    regions: list[LabelledGeometry]
    px_per_mm: float | None = None
    product: str = ""
    sample: str = ""
    split: str = ""
    author: str = ""


def parse_image_size(width: object, height: object) -> tuple[int, int] | None:
    """Return a declared size as integers, or None if `width` or `height` is absent or zero."""
    if not (width and height):
        return None
    return round(float(str(width))), round(float(str(height)))


@contextmanager
def translate_parse_errors(file: File) -> Iterator[None]:
    """Convert the exceptions that malformed content causes into an `InvalidFileError` that names `file`.

    Readers do not validate a document's structure in advance. Their `TypedDict`s describe only a valid one.
    """
    try:
        yield
    except InvalidFileError:
        raise
    except FoodQCError as error:
        raise InvalidFileError(f"{file.path}: {error}") from None
    except KeyError as error:
        raise InvalidFileError(f"{file.path} is incomplete: {error} is missing.") from None
    except (TypeError, ValueError, IndexError, AttributeError, ArithmeticError, ShapelyError, RecursionError) as error:
        raise InvalidFileError(f"{file.path} does not conform to its format: {str(error)[:150]}") from None
