"""Changes to accounts, passwords and API tokens, and their audit log."""

from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from foodqc.errors import FoodQCError
from webapp.accounts import hooks
from webapp.accounts.models import ApiToken, Event, User
from webapp.accounts.selectors import needs_first_owner
from webapp.accounts.throttling import get_client_address, reset_login_failures
from webapp.accounts.tokens import compute_digest, generate_secret


def record_event(request: HttpRequest | None, user: User | None, description: str) -> Event:
    """Add an entry about `user` to the audit log. `request` is None on the command line."""
    address = get_client_address(request) if request else ""
    return Event.objects.create(user=user, description=description, address=address)


def record_login(request: HttpRequest, user: User) -> None:
    """Log a successful sign-in, and stop counting the failures as `user` from the same address."""
    event = record_event(request, user, "Signed in")
    reset_login_failures(user.username, event.address)


def record_login_failure(request: HttpRequest, username: str) -> None:
    """Log a failed sign-in. `username` is not stored, because it may be a mistyped password."""
    record_event(request, User.objects.filter(username=username).first(), "Failed sign-in")


@transaction.atomic
def create_first_owner(user: User) -> User:
    """Save the new account `user` as the installation's first owner."""
    if not needs_first_owner():
        raise FoodQCError("This installation already has its first owner. Sign in instead.")
    user.is_superuser = True
    user.save()
    hooks.first_owner_created(user)
    return user


def set_password(user: User, password: str, description: str) -> None:
    """Set a password outside a request, log `description`, and lift any sign-in lockout of `user`."""
    user.set_password(password)
    user.save()
    record_event(None, user, description)
    reset_login_failures(user.username)


def change_own_password(request: HttpRequest, user: User, password: str) -> None:
    """Set the password of the signed-in `user`, which ends all of their sessions except that of `request`."""
    user.set_password(password)
    user.save()
    update_session_auth_hash(request, user)
    record_event(request, user, "Changed the password")


def create_reset_link(request: HttpRequest, user: User, administrator: User) -> str:
    """Return the absolute URL at which `user` can set a new password, once."""
    encoded_id = urlsafe_base64_encode(str(user.pk).encode())
    path = reverse("reset-password", args=[encoded_id, default_token_generator.make_token(user)])
    record_event(request, user, f"Reset link made by {administrator}")
    return request.build_absolute_uri(path)


def record_password_reset(request: HttpRequest, user: User) -> None:
    """Log the use of a reset link, revoke the API tokens of `user`, and lift any sign-in lockout."""
    user.tokens.all().delete()
    record_event(request, user, "Password reset by link")
    reset_login_failures(user.username)


@transaction.atomic
def set_account_active(request: HttpRequest, user: User, administrator: User, *, is_active: bool) -> None:
    """Reopen or close the account of `user`. Closing permanently invalidates its password and API tokens."""
    if user == administrator:
        raise FoodQCError("You cannot close your own account.")
    user.is_active = is_active
    if not is_active:
        user.set_unusable_password()  # This also invalidates its sessions and reset links.
        user.tokens.all().delete()
    user.save()
    record_event(request, user, f"Account {'opened' if is_active else 'closed'} by {administrator}")


def create_token(user: User, name: str) -> str:
    """Create an API token, and return its secret, which is not stored."""
    secret = generate_secret()
    ApiToken.objects.create(user=user, name=name, digest=compute_digest(secret))
    return secret


def revoke_token(request: HttpRequest, user: User, token_id: int) -> None:
    """Delete the API token `token_id` if it belongs to `user`."""
    deleted_count, _ = user.tokens.filter(pk=token_id).delete()
    if deleted_count:
        record_event(request, user, "Revoked an API token")
