"""Responses that pages and the API share."""

from django.http import FileResponse

from foodqc.errors import FoodQCError
from webapp.studies.models import Image


def build_original_response(image: Image) -> FileResponse:
    """Return the uploaded file of `image` as an attachment."""
    try:
        return FileResponse(image.file.open(), as_attachment=True, filename=image.name)
    except FileNotFoundError:
        raise FoodQCError(f"The file for {image.path} is missing.") from None
