"""HTTP responses that views of every app build."""

import io
from collections.abc import Mapping

from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from foodqc.formats.table_writer import encode_csv, encode_xlsx
from webapp.core.tables import Table

ERROR_TITLE = "The request failed"


def build_attachment_response(content: bytes, filename: str) -> FileResponse:
    """Return a response that the browser saves as `filename`."""
    return FileResponse(io.BytesIO(content), as_attachment=True, filename=filename)


def build_jpeg_response(content: bytes, cache_control: str = "private, max-age=86400") -> HttpResponse:
    """Return a JPEG image that, by default, only the user's browser may cache, for a day."""
    return HttpResponse(content, "image/jpeg", headers={"Cache-Control": cache_control})


def build_download_response(request: HttpRequest, *tables: Table) -> FileResponse | None:
    """Return the one of `tables` that `?download=NAME.csv` or `?download=NAME.xlsx` requests, or None."""
    filename = request.GET.get("download", "")
    for table in tables:
        if filename == f"{table.name}.csv":
            return build_attachment_response(encode_csv(table.iter_values()), filename)
        if filename == f"{table.name}.xlsx":
            return build_attachment_response(encode_xlsx({table.name: table.iter_values()}), filename)
    return None


def render_or_download(request: HttpRequest, template_name: str, context: Mapping[str, object]) -> HttpResponseBase:
    """Return the requested download of a `Table` among the values of `context`, or else render the template."""
    tables = [value for value in context.values() if isinstance(value, Table)]
    return build_download_response(request, *tables) or render(request, template_name, dict(context))


def redirect_back(request: HttpRequest, fallback_url: str = "/") -> HttpResponse:
    """Redirect to the `next` parameter or the referring page if it is on this host, or else to `fallback_url`."""
    url = request.POST.get("next") or request.GET.get("next") or request.headers.get("Referer", "")
    # `redirect` would treat a string without a slash as a URL name.
    is_safe = url_has_allowed_host_and_scheme(url, request.get_host()) and "/" in url
    return redirect(url if is_safe else fallback_url)
