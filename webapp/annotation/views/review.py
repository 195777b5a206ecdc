"""The review page, which overlays all authors' annotations of one image."""

from itertools import cycle
from typing import NamedTuple

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from webapp.accounts.authentication import get_authenticated_user
from webapp.annotation.models import Annotation
from webapp.annotation.selectors.annotations import get_review_queue, list_visible_annotations
from webapp.annotation.selectors.regions import compute_pairwise_agreement
from webapp.annotation.services.labels import LABEL_COLOURS
from webapp.annotation.services.workflow import review_annotation
from webapp.core.parsers import parse_id
from webapp.core.responses import render_or_download
from webapp.core.tables import Table
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study
from webapp.studies.renditions import build_viewer_source


class _Layer(NamedTuple):
    annotation: Annotation
    colour: str
    region_count: int


@study_view(Permission.ANNOTATE, tab="annotate")
def open_next_review(request: HttpRequest, study: Study) -> HttpResponse:
    """Redirect to the image of the oldest submission in the user's review queue."""
    if annotation := get_review_queue(study, get_authenticated_user(request)).order_by("submitted_at").first():
        return redirect(study.get_url("review", annotation.image_id))
    messages.success(request, "Nothing is waiting for your review.")
    return redirect(study.get_url("annotate"))


def _submit_review(request: HttpRequest, study: Study, annotation: Annotation) -> HttpResponse:
    user = get_authenticated_user(request)
    comment = request.POST.get("comment", "")[:2000].replace("\0", "")
    review_annotation(study, annotation, user, "accept" in request.POST, comment)
    messages.success(request, f"{annotation.get_status_display()} the {annotation}.")
    queue = get_review_queue(study, user)
    if queue.filter(image=annotation.image_id).exists() or not queue.exists():
        return redirect(request.path)
    return redirect(study.get_url("next-review"))


@study_view(Permission.VIEW, tab="annotate", write_permission=Permission.ANNOTATE)
def review_image(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    """Show the visible annotations of image `pk` and their agreement. A POST accepts or returns one."""
    image = get_object_or_404(study.images, pk=pk)
    user = get_authenticated_user(request)
    annotations = list_visible_annotations(study, user).filter(image=image).select_related("author")
    if request.method == "POST":
        annotation = get_object_or_404(annotations, pk=parse_id(request.POST.get("annotation")))
        return _submit_review(request, study, annotation)
    finished_annotations = [annotation for annotation in annotations if not annotation.is_editable]
    context = {
        "image": image,
        "viewer": build_viewer_source(study, image),
        "layers": [
            _Layer(annotation, colour, annotation.get_regions().count())
            for annotation, colour in zip(annotations, cycle(LABEL_COLOURS))
        ],
        "hidden_count": image.annotations.count() - len(annotations),
        "agreement": Table(
            "agreement",
            ["Label", "Outlines by", "Against", "IoU"],
            compute_pairwise_agreement(finished_annotations),
            "IoU is the area of the intersection divided by the area of the union: 1 is identical.",
        ),
    }
    return render_or_download(request, "annotation/review.html", context)
