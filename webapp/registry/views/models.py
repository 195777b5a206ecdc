"""The list of a study's models, with the forms that train and import one."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from foodqc.errors import FoodQCError
from foodqc.io.files import File
from foodqc.learn.export.package import PACKAGE_SUFFIX
from foodqc.learn.registry import DEFAULT_METHOD, get_methods
from webapp.accounts.authentication import get_authenticated_user
from webapp.core.forms import validate_form
from webapp.jobs.responses import redirect_to_job
from webapp.jobs.selectors import list_active_jobs
from webapp.registry.forms import MethodSettingsForm, TrainForm
from webapp.registry.job_kinds import IMPORT_MODEL, PREDICT, TRAIN
from webapp.registry.model_card import format_headline
from webapp.registry.selectors.versions import list_active_versions
from webapp.registry.services.model_transfer import start_model_import
from webapp.registry.services.training.jobs import start_training
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study


@study_view(Permission.VIEW, tab="models", write_permission=Permission.TRAIN)
def list_models(request: HttpRequest, study: Study) -> HttpResponse:
    """Show the active version of each model. A POST starts a training."""
    if request.method == "POST":
        form = TrainForm(study, request.POST)
        params = validate_form(form)
        settings = validate_form(MethodSettingsForm(form.task, params["method"], request.POST))
        return redirect_to_job(start_training(study, get_authenticated_user(request), **params, settings=settings))

    form = TrainForm(study, initial=request.GET)
    method_name = request.GET.get("method", "")
    if method_name not in get_methods(form.task):
        method_name = DEFAULT_METHOD
    context = {
        "form": form,
        "settings_form": MethodSettingsForm(form.task, method_name),
        "versions": [(version, format_headline(version)) for version in list_active_versions(study)],
        "jobs": list_active_jobs(study, TRAIN, PREDICT, IMPORT_MODEL),
    }
    return render(request, "registry/models.html", context)


@study_view(Permission.TRAIN, post_only=True)
def import_model(request: HttpRequest, study: Study) -> HttpResponse:
    """Start importing the uploaded `.foodqc` file."""
    upload = request.FILES.get("file")
    if upload is None:
        raise FoodQCError(f"Choose a {PACKAGE_SUFFIX} file.")
    file = File(upload.name or "", upload.open, upload.size or 0)
    return redirect_to_job(start_model_import(study, get_authenticated_user(request), file))
