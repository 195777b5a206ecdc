"""The page on which experts review flagged images."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from webapp.accounts.authentication import get_authenticated_user
from webapp.core.parsers import parse_id
from webapp.quality.selectors.flags import list_open_flags
from webapp.quality.services.flags import clear_flag
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study
from webapp.studies.services.records import delete_records

_PAGE_SIZE = 24


@study_view(Permission.VIEW, tab="quality", write_permission=Permission.ANNOTATE)
def review_flags(request: HttpRequest, study: Study) -> HttpResponse:
    """List the open flags. A POST clears the flag `flag`, or with `delete`, deletes its image."""
    flags = list_open_flags(study).select_related("image__sample__product")
    if request.method != "POST":
        page = Paginator(flags, _PAGE_SIZE).get_page(request.GET.get("page"))
        return render(request, "quality/flags.html", {"page": page})
    flag = get_object_or_404(flags, pk=parse_id(request.POST.get("flag")))
    user = get_authenticated_user(request)
    if "delete" in request.POST:
        change = delete_records(study, study.images.filter(pk=flag.image_id), user)
        messages.success(request, f"{change}.", extra_tags=study.get_url("undo", change.pk))
    else:
        clear_flag(flag, user)
    return redirect(request.path)
