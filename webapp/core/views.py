"""The health check and the handler of uncaught exceptions."""

import sys

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from webapp.core.responses import ERROR_TITLE
from webapp.core.storage import STORAGE_FULL_MESSAGE, is_storage_full


@login_not_required
def check_health(request: HttpRequest) -> HttpResponse:
    """Respond with status 200 if the database executes a query, and 503 otherwise."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Respond to an uncaught exception. It does not read the session, because the database may be the cause."""
    error = sys.exception()
    if error and is_storage_full(error):
        status = 507
        detail = STORAGE_FULL_MESSAGE
    elif isinstance(error, OperationalError | InterfaceError):
        status = 503
        detail = "The database does not answer, or cannot store this. Try again in a moment."
    else:
        status = 500
        detail = "Something unexpected went wrong. The server's log has details."
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=status)
    return HttpResponse(render_to_string("error.html", {"title": ERROR_TITLE, "detail": detail}), status=status)
