"""The request's user and session. Starting Django imports this module, so it must not import DRF, which is slow."""

from django.contrib.auth import login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from webapp.accounts.models import User


def get_authenticated_user(request: HttpRequest) -> User:
    """Return the user of a request that `LoginRequiredMiddleware` or DRF has already authenticated."""
    if not isinstance(request.user, User):
        raise PermissionDenied("Sign in first.")
    return request.user


def start_session(request: HttpRequest, user: User) -> None:
    """Sign `user` in without a password check, as after creating the account."""
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
