"""The home page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from webapp.accounts.authentication import get_authenticated_user
from webapp.accounts.selectors import needs_first_owner
from webapp.dashboard.selectors.home import list_study_cards
from webapp.panels.selectors.ballots import list_open_assignments
from webapp.studies.access import can_create_studies


def show_home(request: HttpRequest) -> HttpResponse:
    """List the user's studies and open ballots."""
    user = get_authenticated_user(request)
    cards = list_study_cards(user)
    context = {
        "cards": cards,
        "assignments": [assignment for card in cards for assignment in list_open_assignments(card.study, user)],
        "needs_first_owner": needs_first_owner,  # The template calls it, and only for a demo account.
        "can_create": can_create_studies(user),
    }
    return render(request, "dashboard/home.html", context)
