"""The sign-in throttle: callbacks and limits for django-axes, which stores, expires and enforces the attempts."""

import copy
import ipaddress

from axes.handlers.database import AxesDatabaseHandler
from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.http import HttpRequest, QueryDict

from webapp.accounts.tokens import compute_digest

type Credentials = dict[str, str | None]

FAILURE_LIMITS = (10, 100, 100)
"""For each of `AXES_LOCKOUT_PARAMETERS`: one username from one address, one address, and one username.

The first is the lowest, so that someone who guesses from one address does not lock out the account's owner.
"""
UNKNOWN_ADDRESS = "0.0.0.0"


def get_client_address(request: HttpRequest) -> str:
    """Return the client's IP address, or `UNKNOWN_ADDRESS` if the request has no valid one.

    Behind the proxy this is the last entry of `X-Forwarded-For`, which the proxy appended. The client controls the
    entries before it.
    """
    forwarded_addresses = request.headers.get("X-Forwarded-For", "") if settings.BEHIND_PROXY else ""
    address = forwarded_addresses.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")
    try:
        return str(ipaddress.ip_address(address.partition("%")[0]))
    except ValueError:
        return UNKNOWN_ADDRESS


def get_username_digest(request: HttpRequest, credentials: Credentials | None) -> str:
    """Return what django-axes stores as the username. It is a digest, because people mistype passwords there."""
    return compute_digest((credentials or {}).get("username") or "")


def reset_login_failures(username: str, address: str | None = None) -> None:
    """Stop counting the failed sign-ins as `username`: those from `address`, or by default from every address."""
    attempts = AccessAttempt.objects.filter(username=compute_digest(username))
    if address is not None:
        attempts = attempts.filter(ip_address=address)
    attempts.delete()


def _copy_without_parameters(request: HttpRequest) -> HttpRequest:
    """Return a copy of `request` with no query string or form data.

    django-axes stores both with each attempt, and `next` can contain the secret of an invitation link.
    """
    request_copy = copy.copy(request)
    request_copy.GET = QueryDict()
    request_copy.POST = QueryDict()
    return request_copy


class LoginThrottleHandler(AxesDatabaseHandler):
    """Applies a separate limit to each lockout parameter, and counts an attempt before its password is checked.

    By default django-axes counts an attempt only after it has failed, so parallel guesses could exceed the limit.
    A successful sign-in must call `reset_login_failures`. Otherwise the failures of one username from one client
    expire together, `AXES_COOLOFF_TIME` after the latest.
    """

    def is_locked(self, request: HttpRequest, credentials: Credentials | None = None) -> bool:
        if self._count_remaining_attempts(request, credentials) <= 0:
            return True  # Not counted, so that a rejected attempt does not extend the lockout.
        super().user_login_failed(type(self), credentials or {}, _copy_without_parameters(request))
        return self._count_remaining_attempts(request, credentials) < 0

    def user_login_failed(
        self, sender: object, credentials: Credentials, request: HttpRequest | None = None, **kwargs: object
    ) -> None:
        """Do nothing: `is_locked` has already counted the attempt."""

    def _count_remaining_attempts(self, request: HttpRequest, credentials: Credentials | None) -> int:
        failure_counts = [
            attempts.aggregate(total=Sum("failures_since_start", default=0))["total"]
            for attempts in self.get_user_attempts(request, credentials)
        ]
        return min(limit - count for limit, count in zip(FAILURE_LIMITS, failure_counts, strict=True))
