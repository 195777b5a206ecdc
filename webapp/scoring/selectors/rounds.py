"""Queries for scoring rounds, presentations and reference images."""

from dataclasses import dataclass, field

from django.core.exceptions import PermissionDenied
from django.db.models import Count, Q, QuerySet

from webapp.accounts.models import User
from webapp.scoring.models import Presentation, ReferenceImage, Round
from webapp.studies.access import Permission, has_permission
from webapp.studies.models import Attribute, Change, Study


@dataclass(frozen=True)
class RaterProgress:
    user_id: int
    username: str
    presentation_count: int
    answered_count: int


@dataclass(frozen=True)
class RoundProgress:
    scoring_round: Round
    raters: list[RaterProgress] = field(default_factory=list)


def list_scored_attributes(study: Study) -> QuerySet[Attribute]:
    """Return the attributes that raters score, as opposed to those that instruments read."""
    return study.attributes.filter(kind=Attribute.Kind.SCORE)


def list_rounds(study: Study) -> QuerySet[Round]:
    """Return the rounds whose attribute is not deleted, newest first."""
    return study.rounds.filter(attribute__deletion=None).select_related("attribute")


def list_presentations(scoring_round: Round, user: User) -> QuerySet[Presentation]:
    """Return the presentations for `user` whose image is not deleted, in order."""
    return scoring_round.presentations.filter(user=user, image__deletion=None)


def list_reference_images(study: Study) -> QuerySet[ReferenceImage]:
    """Return the references whose attribute and image are not deleted."""
    return ReferenceImage.objects.filter(attribute__study=study, attribute__deletion=None, image__deletion=None)


def list_round_progress(study: Study, max_count: int) -> list[RoundProgress]:
    """Return the newest `max_count` rounds, with each rater's number of answers."""
    progress = {scoring_round.pk: RoundProgress(scoring_round) for scoring_round in list_rounds(study)[:max_count]}
    rows = (
        Presentation.objects.filter(round__in=progress, image__deletion=None)
        .order_by("user__username")
        .values_list("round", "user", "user__username")
        .annotate(Count("pk"), Count("answered_at"))
    )
    for round_id, user_id, username, presentation_count, answered_count in rows:
        progress[round_id].raters.append(RaterProgress(user_id, username, presentation_count, answered_count))
    return list(progress.values())


def validate_deletion(study: Study, change: Change, user: User) -> None:
    """Raise `PermissionDenied` if `change` affects another member's answers in an open round, unless `user` is an owner."""
    rounds_with_answers = study.rounds.filter(
        Q(attribute__deletion=change) | Q(presentations__image__deletion=change),
        closed_at=None,
        presentations__value__isnull=False,
        presentations__user__in=User.objects.exclude(pk=user.pk),
    )
    if not has_permission(study, Permission.MANAGE) and rounds_with_answers.exists():
        raise PermissionDenied("Only an owner can delete or restore what another member has scored in an open round.")
