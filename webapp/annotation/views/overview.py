"""The Annotate tab's overview page and the forms on it."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from foodqc.errors import FoodQCError
from foodqc.regions.labels import UNCLASSIFIED_LABEL
from webapp.accounts.authentication import get_authenticated_user
from webapp.accounts.models import User
from webapp.annotation.forms import AssignmentForm, ExportForm
from webapp.annotation.hooks import open_flag_counter
from webapp.annotation.models import AnnotationStatus
from webapp.annotation.selectors import annotations as selectors
from webapp.annotation.services.exports import start_export
from webapp.annotation.services.workflow import assign_images, withdraw_assignments
from webapp.core.formatting import format_count
from webapp.core.forms import validate_form
from webapp.core.parsers import parse_id
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study
from webapp.studies.services.studies import update_study

_PAGE_SIZE = 18


@study_view(Permission.VIEW, tab="annotate")
def render_overview(request: HttpRequest, study: Study) -> HttpResponse:
    """Show each author's progress, and the annotations that the user may see."""
    user = get_authenticated_user(request)
    authors = selectors.list_author_progress(study)
    queue = selectors.get_annotation_queue(study, user)
    pending_count = queue.count()
    status = request.GET.get("status", "")
    annotations = selectors.list_visible_annotations(study, user).select_related("image", "author").order_by("-pk")
    paginator = Paginator(annotations.filter(status=status) if status else annotations, _PAGE_SIZE)
    if not status and not pending_count:
        # No annotation is filtered or blinded, so the per-author counts replace the paginator's slow COUNT query.
        vars(paginator)["count"] = sum(sum(author.status_counts.values()) for author in authors)
    context = {
        "pending_count": pending_count,
        "returned_annotations": queue.filter(status=AnnotationStatus.RETURNED).select_related("image")[:10],
        "unassigned_count": selectors.list_unassigned_images(study).count(),
        "review_count": selectors.get_review_queue(study, user).values("image").distinct().count(),
        "finished_count": sum(author.ground_truth_count for author in authors),
        "image_count": study.images.count(),
        "authors": authors,
        "statuses": AnnotationStatus.choices,
        "page": paginator.get_page(request.GET.get("page")),
        "has_predictions": selectors.has_predictions(study),
        "flagged_count": open_flag_counter.get()(study),
        "has_unclassified_label": study.labels.filter(key=UNCLASSIFIED_LABEL).exists(),
        "assignment_form": AssignmentForm(study),
        "export_form": ExportForm(),
    }
    return render(request, "annotation/overview.html", context)


@study_view(Permission.MANAGE, post_only=True)
def change_assignments(request: HttpRequest, study: Study) -> HttpResponse:
    """Assign images to experts, or withdraw the unstarted assignments of the expert whose id is in `withdraw`."""
    user = get_authenticated_user(request)
    if "withdraw" in request.POST:
        expert = get_object_or_404(User, rater__study=study, pk=parse_id(request.POST["withdraw"]))
        withdrawn_count = withdraw_assignments(study, expert, user)
        messages.success(request, f"Took back {format_count(withdrawn_count, 'photo')} not yet started.")
        return redirect(study.get_url("annotate"))
    form = AssignmentForm(study, request.POST)
    cleaned_data = validate_form(form)
    experts = cleaned_data["experts"]
    experts_per_image = cleaned_data["each"]
    if experts_per_image > len(experts):
        raise FoodQCError(f"Choose at least {experts_per_image} experts; you chose {len(experts)}.")
    assignment_count = assign_images(study, form.list_selected_images(), experts, experts_per_image, user)
    messages.success(request, f"Made {format_count(assignment_count, 'assignment')}.")
    return redirect(study.get_url("annotate"))


@study_view(Permission.VIEW, post_only=True)
def request_export(request: HttpRequest, study: Study) -> HttpResponse:
    """Start an export and redirect to its job."""
    cleaned_data = validate_form(ExportForm(request.POST))
    user = get_authenticated_user(request)
    return redirect(start_export(study, user, cleaned_data["format"], cleaned_data["unfinished"]))


@study_view(Permission.ANNOTATE, post_only=True)
def set_queue_order(request: HttpRequest, study: Study) -> HttpResponse:
    """Set whether annotation queues start with the most uncertain predictions."""
    study.order_by_uncertainty = "informative_first" in request.POST
    update_study(study, get_authenticated_user(request))
    return redirect(study.get_url("annotate"))
