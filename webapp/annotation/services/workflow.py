"""Assigns, submits and reviews annotations, and selects each image's ground truth."""

from collections import Counter
from collections.abc import Sequence

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from foodqc.errors import FoodQCError
from foodqc.regions.agreement import find_most_typical_index
from foodqc.regions.labels import UNCLASSIFIED_LABEL
from webapp.accounts.models import User
from webapp.annotation.hooks import ground_truth_selected
from webapp.annotation.models import UNFINISHED_STATUSES, Annotation, AnnotationStatus
from webapp.annotation.selectors.annotations import (
    build_prediction_filter,
    build_uncertainty_ordering,
    get_annotation_queue,
    list_unassigned_images,
    list_visible_annotations,
    order_queue,
)
from webapp.annotation.selectors.regions import load_regions
from webapp.annotation.services.editing import lock_annotation
from webapp.core.formatting import format_count
from webapp.core.locking import lock_rows
from webapp.studies.access import Permission, has_permission
from webapp.studies.models import Image, Study
from webapp.studies.services.history import log_change
from webapp.studies.services.raters import get_or_create_rater


def get_or_create_annotation(study: Study, image: Image, user: User) -> Annotation:
    """Return the annotation of `image` by `user`, creating an empty one if needed."""
    annotation, _ = Annotation.objects.get_or_create(image=image, author=get_or_create_rater(study, user))
    return annotation


def _find_predicted_unassigned_image(study: Study) -> Image | None:
    images = list_unassigned_images(study).filter(build_prediction_filter("pk"))
    if study.order_by_uncertainty:
        return images.order_by(build_uncertainty_ordering("pk"), "pk").first()
    return images.order_by("path").first()


@transaction.atomic
def claim_unassigned_image(study: Study, user: User) -> Annotation | None:
    """Assign the next unassigned image to `user` and return the new annotation, or None if there is no such image."""
    study.acquire_lock()
    image = _find_predicted_unassigned_image(study) if study.order_by_uncertainty else None
    image = image or list_unassigned_images(study).first()
    return get_or_create_annotation(study, image, user) if image else None


@transaction.atomic
def claim_annotation_to_classify(study: Study, user: User) -> Annotation | None:
    """Return the next annotation whose regions `user` can classify, or None.

    In order of preference: one in the user's queue that has edits or a prediction, a new one for an unassigned image
    that has a prediction, and an imported one that has unclassified regions.
    """
    study.acquire_lock()
    queue = get_annotation_queue(study, user).filter(Q(revision__gt=0) | build_prediction_filter("image"))
    if annotation := order_queue(study, queue).first():
        return annotation
    if image := _find_predicted_unassigned_image(study):
        return get_or_create_annotation(study, image, user)
    imported = list_visible_annotations(study, user).filter(author__user=None)
    return imported.filter(regions__label__key=UNCLASSIFIED_LABEL, regions__removed_in_revision=None).first()


@transaction.atomic
def assign_images(
    study: Study, images: QuerySet[Image], experts: Sequence[User], experts_per_image: int, user: User | None
) -> int:
    """Assign each image to `experts_per_image` of `experts`, and return the number of new assignments.

    Existing assignments to these experts count toward that number. New ones are distributed evenly.
    """
    study.acquire_lock()
    rater_ids = [get_or_create_rater(study, expert).pk for expert in experts]
    existing_assignments = set(Annotation.objects.filter(author__in=rater_ids).values_list("image", "author"))
    new_counts: Counter[int] = Counter()
    annotations = []
    for image_id in images.values_list("pk", flat=True):
        available_ids = [rater_id for rater_id in rater_ids if (image_id, rater_id) not in existing_assignments]
        available_ids.sort(key=new_counts.__getitem__)
        missing_count = max(0, experts_per_image - (len(rater_ids) - len(available_ids)))
        for rater_id in available_ids[:missing_count]:
            new_counts[rater_id] += 1
            annotations.append(Annotation(image_id=image_id, author_id=rater_id))
    Annotation.objects.bulk_create(annotations, batch_size=1000)
    expert_names = ", ".join(map(str, experts))
    log_change(study, user, "assigned", f"Made {format_count(len(annotations), 'assignment')} to {expert_names}")
    return len(annotations)


@transaction.atomic
def withdraw_assignments(study: Study, expert: User, user: User) -> int:
    """Delete the assignments that `expert` has not started, and return their number."""
    deleted_count, _ = get_annotation_queue(study, expert).filter(revision=0, revisions=None).delete()
    log_change(study, user, "assigned", f"Took back {format_count(deleted_count, 'photo')} from {expert}")
    return deleted_count


@transaction.atomic(savepoint=False)
def select_ground_truth(image: Image) -> None:
    """Make the image's accepted annotation its ground truth, or else the submitted one most like the others."""
    lock_rows(Image.objects.filter(pk=image.pk))
    finished = list(image.annotations.exclude(status__in=UNFINISHED_STATUSES).order_by("submitted_at", "pk"))
    candidates = [annotation for annotation in finished if annotation.status == AnnotationStatus.ACCEPTED] or finished
    best_index = 0
    if len(candidates) > 2:
        best_index = find_most_typical_index([load_regions(annotation) for annotation in candidates])
    image.annotations.filter(is_ground_truth=True).update(is_ground_truth=False)
    if candidates:
        image.annotations.filter(pk=candidates[best_index].pk).update(is_ground_truth=True)
    ground_truth_selected(image)


def _change_status(annotation: Annotation, status: AnnotationStatus, user: User, action: str) -> None:
    annotation.status = status
    annotation.save(update_fields=["status", "comment", "submitted_at"])
    select_ground_truth(annotation.image)
    summary = f"{action.capitalize()} the {annotation}"
    log_change(annotation.image.study, user, action, summary, kind="image", record_id=annotation.image_id)


@transaction.atomic
def submit_annotation(annotation: Annotation, user: User, revision: int, confirm_empty: bool = False) -> None:
    """Submit `annotation`, which must be at `revision`.

    `confirm_empty` must be set exactly when there are no regions. That distinguishes an image without objects from
    one that has not been annotated.
    """
    lock_annotation(annotation)
    if revision != annotation.revision:
        raise FoodQCError(
            f"These outlines were changed elsewhere: the current revision is {annotation.revision}, not {revision}. "
            "Reload the page and check them first."
        )
    has_regions = annotation.get_regions().exists()
    if has_regions and confirm_empty:
        raise FoodQCError("Delete the regions first.")
    if not has_regions and not confirm_empty:
        raise FoodQCError("Outline something, or choose “Nothing here”.")
    if annotation.is_editable:
        annotation.submitted_at = timezone.now()
        _change_status(annotation, AnnotationStatus.SUBMITTED, user, "submitted")


@transaction.atomic
def reopen_annotation(study: Study, annotation: Annotation, user: User) -> None:
    """Make `annotation` editable again. Only an owner may reopen an accepted annotation."""
    lock_annotation(annotation)
    if annotation.status == AnnotationStatus.ACCEPTED and not has_permission(study, Permission.MANAGE):
        raise PermissionDenied("These outlines were accepted. Ask a reviewer to return them.")
    if not annotation.is_editable:
        _change_status(annotation, AnnotationStatus.OPEN, user, "reopened")


@transaction.atomic
def review_annotation(study: Study, annotation: Annotation, user: User, accept: bool, comment: str = "") -> None:
    """Accept `annotation` in place of any other of its image, or return it to its author with `comment`."""
    lock_annotation(annotation)
    if annotation.is_editable:
        raise FoodQCError("These outlines are not submitted.")
    if annotation.author.user_id == user.pk and not has_permission(study, Permission.MANAGE):
        raise PermissionDenied("Someone else must review your outlines.")
    if not accept and not comment.strip():
        raise FoodQCError("A comment is required to return outlines. Say what should change.")
    annotation.comment = comment
    if accept:
        annotation.image.annotations.filter(status=AnnotationStatus.ACCEPTED).update(status=AnnotationStatus.SUBMITTED)
        _change_status(annotation, AnnotationStatus.ACCEPTED, user, "accepted")
    else:
        _change_status(annotation, AnnotationStatus.RETURNED, user, "returned")
