"""A study's members and invitations."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from webapp.accounts.authentication import get_authenticated_user, start_session
from webapp.accounts.forms import SignUpForm
from webapp.accounts.models import User
from webapp.core.forms import validate_form
from webapp.studies.access import Permission, study_view
from webapp.studies.forms import InvitationForm, RolesForm
from webapp.studies.models import Role, Study
from webapp.studies.selectors.members import get_roles_by_member, get_valid_invitation, list_valid_invitations
from webapp.studies.services import members as member_services


@study_view(Permission.MANAGE, tab="settings")
def manage_members(request: HttpRequest, study: Study) -> HttpResponse:
    """List the members and valid invitations. A POST creates an invitation and shows its link."""
    form = InvitationForm(request.POST or None)
    invitation_link = None
    if form.is_valid():
        secret = member_services.create_invitation(study, actor=get_authenticated_user(request), **form.cleaned_data)
        invitation_link = request.build_absolute_uri(reverse("invitation", args=[secret]))
        form = InvitationForm()
    context = {
        "roles_by_member": get_roles_by_member(study),
        "role_choices": Role.choices,
        "form": form,
        "invitation_link": invitation_link,
        "invitations": list_valid_invitations().filter(study=study),
    }
    return render(request, "studies/members.html", context)


@study_view(Permission.MANAGE, post_only=True)
def set_roles(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Set the roles of the member whose user identifier is `pk`, or remove that member."""
    user = get_authenticated_user(request)
    member = get_object_or_404(User.objects.filter(memberships__study=study).distinct(), pk=pk)
    selected_roles = validate_form(RolesForm(request.POST))["roles"]
    roles = [] if "remove" in request.POST else selected_roles
    member_services.set_roles(study, member, roles, user)
    messages.success(request, f"Saved the roles of {member}." if roles else f"{member} is no longer in the study.")
    has_lost_access = member == user and Role.OWNER not in roles
    return redirect("/" if has_lost_access else study.get_url("members"))


@study_view(Permission.MANAGE, post_only=True)
def revoke_invitation(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Revoke the invitation `pk`, and return to the list of members."""
    member_services.revoke_invitation(get_object_or_404(study.invitations, pk=pk), get_authenticated_user(request))
    return redirect(study.get_url("members"))


@login_not_required
def accept_invitation(request: HttpRequest, secret: str) -> HttpResponse:
    """Join a study as the signed-in user, or with a new account."""
    invitation = get_valid_invitation(secret)
    form = None if request.user.is_authenticated else SignUpForm(request.POST or None)
    if request.method == "POST" and (form is None or form.is_valid()):
        user = get_authenticated_user(request) if form is None else form.save(commit=False)
        study = member_services.accept_invitation(secret, user)
        start_session(request, user)
        return redirect(study)
    return render(request, "studies/invitation.html", {"invitation": invitation, "form": form})
