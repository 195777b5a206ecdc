"""Creating a study and editing its settings."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from webapp.accounts.authentication import get_authenticated_user
from webapp.studies.access import Permission, require_study_creator, study_view
from webapp.studies.forms import NewStudyForm, StudyForm
from webapp.studies.models import Study
from webapp.studies.presets import STUDY_TEMPLATES
from webapp.studies.services.studies import create_study, update_study


def add_study(request: HttpRequest) -> HttpResponse:
    """Create a study that the user owns."""
    user = get_authenticated_user(request)
    require_study_creator(user)
    form = NewStudyForm(request.POST or None)
    if form.is_valid():
        return redirect(create_study(form.instance, user))
    return render(request, "studies/new.html", {"form": form, "templates": STUDY_TEMPLATES})


@study_view(Permission.MANAGE, tab="settings")
def edit_settings(request: HttpRequest, study: Study) -> HttpResponse:
    """Edit the study's name, description and default scale."""
    # The form edits a separate instance, so that invalid input does not appear in the page header.
    form = StudyForm(request.POST or None, instance=Study.objects.get(pk=study.pk))
    if form.is_valid():
        update_study(form.instance, get_authenticated_user(request))
        messages.success(request, "Saved.")
        return redirect(study.get_url("settings"))
    return render(request, "studies/settings.html", {"form": form})
