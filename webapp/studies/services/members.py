"""Changes to a study's members and invitations."""

import datetime as dt
from collections.abc import Collection

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.accounts.tokens import compute_digest, generate_secret
from webapp.studies.models import Invitation, Membership, Role, Study
from webapp.studies.selectors.members import get_valid_invitation
from webapp.studies.services.history import log_change

INVITATION_LIFETIME = dt.timedelta(days=7)


def assign_unowned_studies(first_owner: User) -> None:
    """Make `first_owner` an owner of the studies that the command line created before that account existed."""
    for study in Study.objects.filter(Q(memberships=None) | Q(made_for_first_owner=True)).distinct():
        Membership.objects.create(study=study, user=first_owner, role=Role.OWNER)


@transaction.atomic
def set_roles(study: Study, member: User, roles: Collection[str], actor: User | None) -> None:
    """Give `member` exactly `roles`, and log it as done by `actor`. Empty `roles` remove the member."""
    study.acquire_lock()
    study.memberships.filter(user=member).exclude(role__in=roles).delete()
    for role in roles:
        Membership.objects.get_or_create(study=study, user=member, role=role)
    if not study.memberships.filter(role=Role.OWNER).exists():
        raise FoodQCError("A study needs an owner. Make someone else an owner first.")
    role_names = ", ".join(Role(role).label.lower() for role in sorted(roles))
    summary = f"Made {member} {role_names}" if roles else f"Removed {member} from the study"
    log_change(study, actor, "access", summary)


@transaction.atomic
def create_invitation(study: Study, roles: Collection[str], note: str, actor: User) -> str:
    """Create an invitation that grants `roles`, and return the secret for its link, which is not stored."""
    secret = generate_secret()
    invitation = study.invitations.create(
        roles=sorted(roles), note=note, digest=compute_digest(secret), expires_at=timezone.now() + INVITATION_LIFETIME
    )
    log_change(study, actor, "access", f"Made an invitation link: {invitation}")
    return secret


@transaction.atomic
def revoke_invitation(invitation: Invitation, actor: User) -> None:
    """Delete `invitation`, so that its link stops working."""
    log_change(invitation.study, actor, "access", f"Revoked an invitation link: {invitation}")
    invitation.delete()


@transaction.atomic
def accept_invitation(secret: str, user: User) -> Study:
    """Add the invitation's roles to `user`, which may be an unsaved account. It is saved only if `secret` is valid."""
    study = get_valid_invitation(secret).study
    study.acquire_lock()
    invitation = get_valid_invitation(secret)  # A concurrent request may have accepted it before the lock was acquired.
    user.save()
    current_roles = study.memberships.filter(user=user).values_list("role", flat=True)
    set_roles(study, user, {*current_roles, *invitation.roles}, user)
    invitation.delete()
    return study
