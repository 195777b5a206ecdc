"""Lists, forms and bulk actions for every kind of record. `kind` is a key of `RECORD_LISTINGS`."""

from collections.abc import Callable
from dataclasses import dataclass

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render

from foodqc.errors import FoodQCError
from webapp.accounts.authentication import get_authenticated_user
from webapp.accounts.models import User
from webapp.core.formatting import format_count
from webapp.core.forms import validate_form
from webapp.core.parsers import parse_id
from webapp.core.responses import build_download_response, redirect_back
from webapp.core.tables import Table, TableRow
from webapp.jobs.responses import redirect_to_job
from webapp.registry.selectors.versions import list_active_versions
from webapp.registry.services.inference.jobs import start_pipeline
from webapp.studies.access import Permission, study_view
from webapp.studies.filters import SearchFilterSet
from webapp.studies.forms import AssignImagesForm, AssignSamplesForm, build_record_form, restrict_form_to_study
from webapp.studies.listings import RECORD_LISTINGS
from webapp.studies.models import Image, Record, Score, Study
from webapp.studies.selectors.history import list_record_changes
from webapp.studies.services.assignment import assign_images, assign_samples
from webapp.studies.services.raters import get_or_create_rater
from webapp.studies.services.records import delete_records, save_record

PAGE_SIZE = 60
MAX_SEARCH_RESULTS = 30
BULK_EDIT_PREFIX = "set"


@dataclass(frozen=True)
class BulkEdit:
    """A form, and the service that takes its non-blank fields as keywords and returns the number of changes."""

    form_class: type[forms.Form]
    assign_values: Callable[..., int]


BULK_EDITS = {
    "images": BulkEdit(AssignImagesForm, assign_images),
    "samples": BulkEdit(AssignSamplesForm, assign_samples),
}


@dataclass(frozen=True)
class RecordRow:
    """One record on a list page."""

    record: Record
    edit_url: str
    cells: TableRow


def _build_filterset(request: HttpRequest, study: Study, kind: str) -> SearchFilterSet:
    listing = RECORD_LISTINGS[kind]
    filterset = listing.filterset_class(request.GET, listing.model.objects.filter(study=study), request=request)
    restrict_form_to_study(filterset.form, study)
    return filterset


def _get_matching_records(filterset: SearchFilterSet) -> QuerySet:
    """Return no records if a filter is invalid, so that a bulk action cannot affect more records than intended."""
    return filterset.qs if filterset.is_valid() else filterset.queryset.none()


@study_view(Permission.VIEW, tab="samples")
def list_records(request: HttpRequest, study: Study, kind: str) -> HttpResponseBase:
    """Show one page of the records that match the query string, or download all of them."""
    listing = RECORD_LISTINGS[kind]
    filterset = _build_filterset(request, study, kind)
    records = _get_matching_records(filterset)
    all_rows = (listing.build_row(study, record) for record in listing.load_related(records).iterator(2000))
    if download_response := build_download_response(request, Table(kind, listing.columns, all_rows)):
        return download_response
    # Identifiers are paginated first, so that the joins and subqueries run only for this page's rows.
    page = Paginator(records.values_list("pk", flat=True), PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [
        RecordRow(record, study.get_url(f"{kind}-edit", record.pk), listing.build_row(study, record))
        for record in listing.load_related(listing.model.objects.filter(pk__in=list(page)))
    ]
    context = {
        "kind": kind,
        "kinds": RECORD_LISTINGS,
        "listing": listing,
        "filter_form": filterset.form,
        "is_filtered": filterset.form.has_changed(),
        "page": page,
        "rows": rows,
        "assign_form": BULK_EDITS[kind].form_class(prefix=BULK_EDIT_PREFIX) if kind in BULK_EDITS else None,
        "new_url": "" if kind == "images" else study.get_url(f"{kind}-new"),
        "bulk_url": study.get_url(f"{kind}-bulk"),
    }
    return render(request, "dashboard/images.html" if kind == "images" else "dashboard/records.html", context)


@study_view(Permission.VIEW)
def search_records(request: HttpRequest, study: Study, kind: str) -> HttpResponse:
    """Return the first matching records as options for a `LookupSelect`."""
    matching_records = _get_matching_records(_build_filterset(request, study, kind))
    records = RECORD_LISTINGS[kind].load_related(matching_records)[:MAX_SEARCH_RESULTS]
    return JsonResponse({"results": [{"value": record.pk, "text": str(record)} for record in records]})


@study_view(Permission.EDIT, tab="samples")
def edit_record(request: HttpRequest, study: Study, kind: str, pk: int | None = None) -> HttpResponse:
    """Edit the record `pk`, or create one whose initial values come from the query string."""
    listing = RECORD_LISTINGS[kind]
    user = get_authenticated_user(request)
    is_new = pk is None
    record = listing.model() if is_new else get_object_or_404(listing.model.objects, study=study, pk=pk)
    record.study = study  # This instance carries the user's roles.
    if is_new and isinstance(record, Score) and request.method == "POST":
        record.rater = get_or_create_rater(study, user)
    title = f"New {listing.verbose_name}" if is_new else str(record)
    form = build_record_form(listing, record, request.POST or None, request.GET.dict() if is_new else {})
    if form.is_valid():
        save_record(record, user)
        messages.success(request, f"Saved {listing.verbose_name} “{record}”.")
        return redirect_back(request, study.get_url(kind))
    context = {
        "form": form,
        "title": title,
        "record": None if is_new else record,
        "changes": [] if is_new else list_record_changes(record)[:20],
        "list_url": study.get_url(kind),
        "bulk_url": study.get_url(f"{kind}-bulk"),
    }
    return render(request, "dashboard/record_form.html", context)


def _start_prediction(study: Study, images: QuerySet[Image], user: User) -> HttpResponse:
    image_ids = list(images.values_list("pk", flat=True))
    if not image_ids:
        raise FoodQCError("Nothing is selected.")
    return redirect_to_job(start_pipeline(study, user, list_active_versions(study), image_ids, replace=True))


@study_view(Permission.EDIT, post_only=True)
def apply_bulk_action(request: HttpRequest, study: Study, kind: str) -> HttpResponse:
    """Delete, edit or run the active models on the selected records, or on all that match the query string."""
    user = get_authenticated_user(request)
    records = _get_matching_records(_build_filterset(request, study, kind))
    if not request.POST.get("all"):
        records = records.filter(pk__in=[parse_id(text) for text in request.POST.getlist("id")])
    action = request.POST.get("action")
    if action == "delete":
        change = delete_records(study, records, user)
        # `base.html` shows an Undo button that posts to `extra_tags`.
        messages.success(request, f"{change}.", extra_tags=study.get_url("undo", change.pk))
    elif action == "run" and kind == "images":
        return _start_prediction(study, records, user)
    elif bulk_edit := BULK_EDITS.get(kind):
        cleaned_data = validate_form(bulk_edit.form_class(request.POST, prefix=BULK_EDIT_PREFIX))
        values = {name: value for name, value in cleaned_data.items() if value}
        change_count = bulk_edit.assign_values(study, RECORD_LISTINGS[kind].load_related(records), user, **values)
        messages.success(request, f"Made {format_count(change_count, 'change')}.")
    return redirect_back(request, study.get_url(kind))
