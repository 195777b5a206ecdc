"""The page that lists and edits a study's labels."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from webapp.accounts.authentication import get_authenticated_user
from webapp.annotation.forms import LabelForm
from webapp.annotation.services.labels import add_label, update_label
from webapp.core.forms import validate_form
from webapp.core.parsers import parse_id
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study


@study_view(Permission.VIEW, tab="annotate", write_permission=Permission.ANNOTATE)
def edit_labels(request: HttpRequest, study: Study) -> HttpResponse:
    """List the labels. A POST updates the label `id`, or else adds the label `name`."""
    if request.method != "POST":
        return render(request, "annotation/labels.html", {"labels": study.labels.all()})
    user = get_authenticated_user(request)
    if label := study.labels.filter(pk=parse_id(request.POST.get("id"))).first():
        validate_form(LabelForm(request.POST, instance=label))
        update_label(label, user)
    elif name := request.POST.get("name", "").strip():
        add_label(study, name, user)
    return redirect(study.get_url("labels"))
