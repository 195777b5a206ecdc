"""The pages of the polygon editor and the region classifier."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import ensure_csrf_cookie

from foodqc.regions.labels import UNCLASSIFIED_LABEL
from webapp.accounts.authentication import get_authenticated_user
from webapp.annotation.models import Annotation
from webapp.annotation.selectors.annotations import (
    get_annotation_queue,
    list_visible_annotations,
    order_queue,
    require_author,
)
from webapp.annotation.services.workflow import (
    claim_annotation_to_classify,
    claim_unassigned_image,
    get_or_create_annotation,
)
from webapp.core.parsers import parse_id
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study

_MAX_CLASS_COUNT = 9
"""Each class has one of the digit keys 1 to 9."""


def _get_authored_annotation(request: HttpRequest, study: Study, annotation_id: int) -> Annotation:
    user = get_authenticated_user(request)
    annotation = get_object_or_404(list_visible_annotations(study, user), pk=annotation_id)
    require_author(annotation, user)
    return annotation


@study_view(Permission.ANNOTATE, post_only=True)
def open_next_annotation(request: HttpRequest, study: Study) -> HttpResponse:
    """Open the editor on the posted `image`, or else the first in the user's queue, or else an unassigned one."""
    user = get_authenticated_user(request)
    annotation: Annotation | None
    if image := study.images.filter(pk=parse_id(request.POST.get("image"))).first():
        annotation = get_or_create_annotation(study, image, user)
    else:
        queue = order_queue(study, get_annotation_queue(study, user))
        annotation = queue.first() or claim_unassigned_image(study, user)
    if annotation is None:
        messages.success(request, "There is nothing left to outline.")
        return redirect(study.get_url("annotate"))
    return redirect(study.get_url("editor", annotation.pk))


@study_view(Permission.ANNOTATE, tab="annotate")
@ensure_csrf_cookie
def render_editor(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Show the editor, which loads the annotation `pk` through the API."""
    _get_authored_annotation(request, study, pk)
    return render(request, "annotation/editor.html")


@study_view(Permission.ANNOTATE, post_only=True)
def open_next_classification(request: HttpRequest, study: Study) -> HttpResponse:
    """Open the region classifier on the next annotation that has regions to classify."""
    if annotation := claim_annotation_to_classify(study, get_authenticated_user(request)):
        return redirect(study.get_url("region-classifier", annotation.pk))
    messages.success(request, "There is nothing left to classify.")
    return redirect(study.get_url("annotate"))


@study_view(Permission.ANNOTATE, tab="annotate")
@ensure_csrf_cookie
def render_region_classifier(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Show the page on which the author gives each region of annotation `pk` a class."""
    annotation = _get_authored_annotation(request, study, pk)
    class_labels = study.labels.filter(archived=False).exclude(key=UNCLASSIFIED_LABEL)[:_MAX_CLASS_COUNT]
    return render(request, "annotation/classifier.html", {"annotation": annotation, "class_labels": class_labels})
