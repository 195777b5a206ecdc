"""Queries for annotations, work queues and drafts, with the blinding rule applied."""

from dataclasses import dataclass

from django.core.exceptions import PermissionDenied
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.expressions import OrderBy

from webapp.accounts.models import User
from webapp.annotation.hooks import Draft, draft_provider
from webapp.annotation.models import UNFINISHED_STATUSES, Annotation, AnnotationStatus
from webapp.studies.models import Image, Study


@dataclass(frozen=True)
class Navigation:
    """The annotations that the editor can move to from the current one."""

    previous_id: int | None
    next_id: int | None
    """`previous_id` and `next_id` are among the same author's annotations."""
    next_pending_id: int | None
    pending_count: int
    """`next_pending_id` and `pending_count` refer to the rest of the user's queue."""


@dataclass(frozen=True)
class AuthorProgress:
    """The number of one author's annotations in each status."""

    name: str
    user_id: int | None
    status_counts: dict[str, int]
    ground_truth_count: int


def list_annotations(study: Study) -> QuerySet[Annotation]:
    """Return all annotations of the study's images, without blinding."""
    return Annotation.objects.filter(author__study=study, image__deletion=None)


def get_annotation_queue(study: Study, user: User) -> QuerySet[Annotation]:
    """Return the annotations that `user` has yet to submit."""
    return list_annotations(study).filter(author__user=user, status__in=UNFINISHED_STATUSES)


def list_visible_annotations(study: Study, user: User | None) -> QuerySet[Annotation]:
    """Return the annotations that `user` may see, or all of them if `user` is None.

    Other authors' annotations of an image are hidden while the user's own annotation of it is unfinished.
    """
    if user is None:
        return list_annotations(study)
    blinded_image_ids = get_annotation_queue(study, user).values("image")
    return list_annotations(study).filter(Q(author__user=user) | ~Q(image__in=blinded_image_ids))


def get_review_queue(study: Study, user: User) -> QuerySet[Annotation]:
    """Return other members' submitted annotations of images that have no accepted annotation."""
    submitted = list_visible_annotations(study, user).filter(
        status=AnnotationStatus.SUBMITTED, author__user__isnull=False
    )
    return submitted.exclude(image__annotations__status=AnnotationStatus.ACCEPTED).exclude(author__user=user)


def list_unassigned_images(study: Study) -> QuerySet[Image]:
    """Return the images that have no annotation."""
    return study.images.exclude(Exists(Annotation.objects.filter(image=OuterRef("pk"))))


def _list_outer_predictions(image_field: str) -> QuerySet:
    return draft_provider.get().list_current_predictions().filter(image=OuterRef(image_field))


def build_prediction_filter(image_field: str) -> Exists:
    """Return a filter for the rows whose `image_field` names an image that has a current prediction."""
    return Exists(_list_outer_predictions(image_field))


def build_uncertainty_ordering(image_field: str) -> OrderBy:
    """Return an ordering by decreasing uncertainty of the prediction for `image_field`. Images without one are last."""
    return Subquery(_list_outer_predictions(image_field).values("uncertainty")).desc(nulls_last=True)


def order_queue(study: Study, queue: QuerySet[Annotation], after_id: int = 0) -> QuerySet[Annotation]:
    """Order `queue` by uncertainty if the study asks for that, and otherwise cyclically by id from `after_id`."""
    if study.order_by_uncertainty:
        return queue.order_by(build_uncertainty_ordering("image"), "pk")
    return queue.alias(is_earlier=Q(pk__lt=after_id)).order_by("is_earlier", "pk")


def list_upcoming_annotations(study: Study, user: User, annotation: Annotation) -> QuerySet[Annotation]:
    """Return the rest of the user's queue, in the order in which it follows `annotation`."""
    return order_queue(study, get_annotation_queue(study, user).exclude(pk=annotation.pk), annotation.pk)


def get_navigation(study: Study, user: User, annotation: Annotation) -> Navigation:
    """Return the annotations that `user` can move to from `annotation`."""
    author_annotation_ids = list_annotations(study).filter(author=annotation.author).values_list("pk", flat=True)
    upcoming = list_upcoming_annotations(study, user, annotation)
    return Navigation(
        previous_id=author_annotation_ids.filter(pk__lt=annotation.pk).last(),
        next_id=author_annotation_ids.filter(pk__gt=annotation.pk).first(),
        next_pending_id=upcoming.values_list("pk", flat=True).first(),
        pending_count=upcoming.count(),
    )


def list_author_progress(study: Study) -> list[AuthorProgress]:
    """Return the annotation counts of each author, ordered by name."""
    status_counts = {status: Count("pk", filter=Q(status=status)) for status in AnnotationStatus.values}
    rows = (
        list_annotations(study)
        .order_by("author__name")
        .values_list("author__name", "author__user")
        .annotate(ground_truth_count=Count("pk", filter=Q(is_ground_truth=True)), **status_counts)
    )
    return [
        AuthorProgress(name, user_id, dict(zip(status_counts, counts, strict=True)), ground_truth_count)
        for name, user_id, ground_truth_count, *counts in rows
    ]


def has_predictions(study: Study) -> bool:
    """Return whether any image of the study has predicted regions."""
    return draft_provider.get().list_current_predictions().filter(image__study=study, image__deletion=None).exists()


def get_available_draft(annotation: Annotation) -> Draft | None:
    """Return the draft that `annotation` can start from. Only an editable annotation at revision 0 has one."""
    if annotation.revision or not annotation.is_editable:
        return None
    return draft_provider.get().get_draft(annotation.image_id)


def require_author(annotation: Annotation, user: User) -> None:
    """Raise `PermissionDenied` if another member is the author. Any expert may edit an imported annotation."""
    if annotation.author.user_id not in (None, user.pk):
        raise PermissionDenied("These outlines are someone else's. A reviewer can return them with a comment.")
