"""Measurement of an image file, shared by the command line, the API and a study's jobs."""

from foodqc.errors import FoodQCError
from foodqc.imaging.read import read_image
from foodqc.imaging.scale import validate_px_per_mm
from foodqc.io.files import File
from foodqc.measure.pores import PoreValues, find_pores, summarise_pores
from foodqc.measure.settings import PoreSettings


def measure_pores(file: File, settings: PoreSettings | None = None, px_per_mm: float | None = None) -> PoreValues:
    """Decode `file` and return the summary of its pores. Error messages begin with the file's path."""
    validate_px_per_mm(px_per_mm)
    image = read_image(file)
    try:
        return summarise_pores(find_pores(image.rgb, settings, image.opaque_mask), px_per_mm)
    except FoodQCError as error:
        raise FoodQCError(f"{file.path}: {error}") from None
