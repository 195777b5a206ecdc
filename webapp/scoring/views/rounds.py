"""The list of scoring rounds, and the page on which a rater scores."""

import numpy as np
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import ensure_csrf_cookie

from webapp.accounts.authentication import get_authenticated_user
from webapp.core.formatting import format_count
from webapp.core.responses import build_download_response
from webapp.core.tables import Table
from webapp.scoring.forms import RoundForm
from webapp.scoring.selectors.images import render_presentation
from webapp.scoring.selectors.rounds import list_presentations, list_round_progress, list_rounds, list_scored_attributes
from webapp.scoring.services.rounds import close_round, open_round
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Attribute, Study

_MAX_LISTED_ROUNDS = 30
_MAX_BUTTON_STEPS = 20
_RECORD_FIELDS_BY_COLUMN = {
    "rater": "user__username",
    "position": "position",
    "image": "image__path",
    "region": "region__label__name",
    "orientation": "orientation",
    "value": "value",
    "answered": "answered_at",
}


@study_view(Permission.VIEW, tab="score", write_permission=Permission.MANAGE)
def manage_rounds(request: HttpRequest, study: Study) -> HttpResponse:
    """List the rounds with each rater's progress. A POST opens a round."""
    form = RoundForm(study, request.POST or None)
    if form.is_valid():
        open_round(
            study,
            get_authenticated_user(request),
            attribute=form.cleaned_data["attribute"],
            raters=form.cleaned_data["raters"],
            labels=form.cleaned_data.get("labels", ()),
            product=form.cleaned_data["product"],
            is_consensus=form.cleaned_data["consensus"],
        )
        return redirect(study.get_url("rounds"))
    context = {
        "round_progress": list_round_progress(study, _MAX_LISTED_ROUNDS),
        "form": form,
        "has_attributes": list_scored_attributes(study).exists(),
    }
    return render(request, "scoring/rounds.html", context)


@study_view(Permission.MANAGE, post_only=True)
def submit_round_closure(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Close round `pk`."""
    score_count = close_round(get_object_or_404(list_rounds(study), pk=pk), get_authenticated_user(request))
    messages.success(request, f"The round is closed, and gave {format_count(score_count, 'score')}.")
    return redirect(study.get_url("rounds"))


@study_view(Permission.VIEW)
def download_round_record(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    """Send each presentation's rater, position, orientation and answer. An open round gives 404, to stay blind."""
    scoring_round = get_object_or_404(list_rounds(study), pk=pk, closed_at__isnull=False)
    rows = scoring_round.presentations.order_by("user", "position").values_list(*_RECORD_FIELDS_BY_COLUMN.values())
    table = Table("round", list(_RECORD_FIELDS_BY_COLUMN), rows)
    return build_download_response(request, table) or redirect(study.get_url("rounds"))


def _list_button_values(attribute: Attribute) -> list[float]:
    """Return each value of the attribute's scale, or none if the scale is continuous or too long for buttons."""
    minimum = attribute.minimum or 0
    maximum = attribute.maximum or 0
    scale_range = maximum - minimum
    step = attribute.step or (1 if scale_range == int(scale_range) else 0)
    if not step or scale_range / step > _MAX_BUTTON_STEPS:
        return []
    return np.arange(minimum, maximum + step / 2, step).tolist()


@study_view(Permission.ANNOTATE, tab="score")
@ensure_csrf_cookie
def render_scoring_page(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Show the scoring page of round `pk`, which loads the user's presentations through the API."""
    scoring_round = get_object_or_404(list_rounds(study), pk=pk)
    attribute = scoring_round.attribute
    context = {
        "round": scoring_round,
        "attribute": attribute,
        "button_values": _list_button_values(attribute),
        "references": attribute.references.filter(image__deletion=None),
        "is_rater": list_presentations(scoring_round, get_authenticated_user(request)).exists(),
    }
    return render(request, "scoring/scorer.html", context)


@study_view(Permission.ANNOTATE)
def serve_presentation_image(request: HttpRequest, study: Study, pk: int, number: int) -> HttpResponse:
    """Send the image at position `number` of the user's order. The URL is the same for all raters."""
    scoring_round = get_object_or_404(list_rounds(study), pk=pk)
    presentations = list_presentations(scoring_round, get_authenticated_user(request))
    content = render_presentation(get_object_or_404(presentations, position=number))
    return HttpResponse(content, "image/jpeg", headers={"Cache-Control": "private, max-age=600", "Vary": "Cookie"})
