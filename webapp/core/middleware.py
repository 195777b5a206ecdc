"""Middleware that validates requests and shows errors to the user."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from foodqc import limits
from foodqc.errors import FoodQCError
from webapp.core.parsers import parse_id
from webapp.core.responses import ERROR_TITLE, redirect_back

type RequestHandler = Callable[[HttpRequest], HttpResponse]

DEFAULT_MAX_BODY_BYTES = 32 * limits.MB
SINGLE_FILE_PATH_SUFFIXES = ("/check/", "/models/import/")
"""The pages whose form uploads one file."""


def _get_max_body_bytes(request: HttpRequest) -> int:
    if request.content_type == "multipart/form-data":
        if request.path.startswith("/api/"):
            return limits.ARCHIVE_BYTES
        if request.path.endswith(SINGLE_FILE_PATH_SUFFIXES):
            return limits.FILE_BYTES
    return DEFAULT_MAX_BODY_BYTES


class RequestValidationMiddleware:
    """Rejects an oversized request, or a URL with a NUL character, before any of the body is read."""

    def __init__(self, get_response: RequestHandler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        max_body_bytes = _get_max_body_bytes(request)
        if parse_id(request.META.get("CONTENT_LENGTH")) > max_body_bytes:
            detail = f"The request is over the limit of {max_body_bytes // limits.MB} MB."
            return JsonResponse({"detail": detail}, status=413)
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return JsonResponse({"detail": "The URL contains a NUL character."}, status=400)
        return self.get_response(request)


class UserErrorMiddleware:
    """Shows a `FoodQCError` to the user, and turns redirects of htmx requests into full page loads."""

    def __init__(self, get_response: RequestHandler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if not request.headers.get("HX-Request") or response.status_code != 302:
            return response
        # htmx would otherwise insert the whole target page, such as the sign-in form, into a fragment.
        if request.user.is_authenticated:
            return HttpResponse(headers={"HX-Redirect": response["Location"]})
        return HttpResponse(headers={"HX-Refresh": "true"})

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Show the error on the referring page after a POST, and on an error page otherwise."""
        if not isinstance(error, FoodQCError):
            return None
        if request.method == "POST":
            messages.error(request, str(error))
            return redirect_back(request)
        return render(request, "error.html", {"title": ERROR_TITLE, "detail": str(error)}, status=400)
