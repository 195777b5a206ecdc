"""The studies on a user's home page."""

from collections.abc import Iterable
from dataclasses import dataclass

from webapp.accounts.models import User
from webapp.core.queries import build_count_subquery
from webapp.studies.access import Permission, has_permission, list_user_studies
from webapp.studies.models import Image, Product, Role, Study

THUMBNAIL_COUNT = 4
LANDING_PAGES: dict[frozenset[str], str] = {
    frozenset([Role.MANAGER]): "rankings",
    frozenset([Role.EXPERT]): "annotate",
    frozenset([Role.LEADER]): "panels",
}
"""The URL name that a card opens for a user with exactly these roles. Other users open the overview."""


@dataclass(frozen=True)
class StudyCard:
    """One study as the home page shows it to one user."""

    study: Study
    role_labels: list[str]
    url: str
    can_view: bool
    """False for an assessor, who must not see the description, images or counts."""
    image_ids: Iterable[int]
    image_count: int
    product_count: int


def list_study_cards(user: User) -> list[StudyCard]:
    """Return a card for each study that `user` is a member of."""
    memberships = list(user.memberships.all())
    studies = list_user_studies(user).annotate(
        image_count=build_count_subquery(Image.objects.all(), "study"),
        product_count=build_count_subquery(Product.objects.all(), "study"),
    )
    cards = []
    for study in studies:
        study.roles = frozenset(membership.role for membership in memberships if membership.study_id == study.pk)
        can_view = has_permission(study, Permission.VIEW)
        cards.append(
            StudyCard(
                study=study,
                role_labels=[Role(role).label for role in sorted(study.roles)],
                url=study.get_url(LANDING_PAGES.get(study.roles, "study")),
                can_view=can_view,
                image_ids=study.images.values_list("pk", flat=True)[:THUMBNAIL_COUNT] if can_view else [],
                image_count=study.image_count,
                product_count=study.product_count,
            )
        )
    return cards
