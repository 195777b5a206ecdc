"""Queries of members and invitations."""

from collections import defaultdict

from django.db.models import QuerySet
from django.utils import timezone

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.accounts.tokens import compute_digest
from webapp.studies.models import Invitation, Study


def get_roles_by_member(study: Study) -> dict[User, list[str]]:
    """Return the roles of each member of `study`, ordered by username."""
    roles_by_member = defaultdict(list)
    for membership in study.memberships.select_related("user").order_by("user__username"):
        roles_by_member[membership.user].append(membership.role)
    return dict(roles_by_member)


def list_valid_invitations() -> QuerySet[Invitation]:
    """Return the invitations, to any study, that have not expired."""
    return Invitation.objects.filter(expires_at__gt=timezone.now())


def get_valid_invitation(secret: str) -> Invitation:
    """Return the invitation whose link contains `secret`, or raise a `FoodQCError`."""
    invitation = list_valid_invitations().filter(digest=compute_digest(secret)).first()
    if invitation is None:
        raise FoodQCError("This invitation has been used, has expired or was revoked. Ask for a new link.")
    return invitation
