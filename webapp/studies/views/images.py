"""An image's files and scale."""

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from webapp.accounts.authentication import get_authenticated_user
from webapp.core.formatting import format_count
from webapp.core.forms import validate_form
from webapp.core.responses import build_jpeg_response
from webapp.studies import renditions
from webapp.studies.access import Permission, study_view
from webapp.studies.forms import ScaleForm
from webapp.studies.models import Study
from webapp.studies.responses import build_original_response
from webapp.studies.selectors.records import list_images_in_scope
from webapp.studies.services.assignment import assign_images


@study_view(Permission.EDIT, post_only=True)
def set_scale(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Set the scale of an image, and of the others in the selected scope."""
    image = get_object_or_404(study.images, pk=pk)
    cleaned_data = validate_form(ScaleForm(request.POST))
    px_per_mm = cleaned_data["px_per_mm"]
    images = list_images_in_scope(study, image, cleaned_data["scope"])
    change_count = assign_images(study, images, get_authenticated_user(request), px_per_mm=px_per_mm)
    messages.success(request, f"Set {px_per_mm:g} px/mm on {format_count(change_count, 'photo')}.")
    return redirect(study.get_url("image", pk))


@study_view(Permission.VIEW)
def serve_thumbnail(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Serve the small JPEG that galleries show."""
    return build_jpeg_response(renditions.get_thumbnail(get_object_or_404(study.images, pk=pk)))


@study_view(Permission.VIEW)
def serve_preview(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Serve the JPEG that the viewer shows until the zoom tiles exist."""
    return build_jpeg_response(renditions.get_preview(get_object_or_404(study.images, pk=pk)))


@study_view(Permission.VIEW)
def serve_tile(request: HttpRequest, study: Study, pk: int, tile: str) -> HttpResponse:
    """Serve the zoom tile named `tile` ("LEVEL-COLUMN-ROW")."""
    return build_jpeg_response(renditions.read_tile(get_object_or_404(study.images, pk=pk), tile))


@study_view(Permission.VIEW)
def download_original(request: HttpRequest, study: Study, pk: int) -> FileResponse:
    """Send the uploaded file as an attachment."""
    return build_original_response(get_object_or_404(study.images, pk=pk))
