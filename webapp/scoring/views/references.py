"""The page of reference images."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from webapp.core.parsers import parse_id
from webapp.core.responses import build_jpeg_response
from webapp.scoring.forms import ReferenceImageForm
from webapp.scoring.models import ReferenceImage
from webapp.scoring.selectors.images import render_reference
from webapp.scoring.selectors.rounds import list_reference_images
from webapp.scoring.services.references import add_reference_image, remove_reference_image
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study


@study_view(Permission.VIEW, tab="score", write_permission=Permission.MANAGE)
def manage_references(request: HttpRequest, study: Study) -> HttpResponse:
    """List the reference images. A POST adds one, or removes the one whose id is in `remove`."""
    if "remove" in request.POST:
        remove_reference_image(study, parse_id(request.POST["remove"]))
        return redirect(request.path)
    form = ReferenceImageForm(study, request.POST or None)
    if form.is_valid():
        add_reference_image(**form.cleaned_data)
        return redirect(request.path)
    references = list_reference_images(study).select_related("attribute").order_by("attribute", "value")
    return render(request, "scoring/references.html", {"form": form, "references": references})


@study_view(Permission.VIEW)
def serve_reference_image(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Send reference `pk` as a JPEG."""
    reference = get_object_or_404(ReferenceImage, attribute__study=study, image__deletion=None, pk=pk)
    return build_jpeg_response(render_reference(study, reference))
