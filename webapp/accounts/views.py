"""Sign-in, first-run setup, the user's own account, and the administration of accounts."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, SetPasswordForm
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.core.exceptions import NON_FIELD_ERRORS, PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from webapp.accounts import services
from webapp.accounts.authentication import get_authenticated_user, start_session
from webapp.accounts.forms import AccountPasswordForm, FirstOwnerForm, TokenForm
from webapp.accounts.models import User
from webapp.accounts.selectors import needs_first_owner
from webapp.core.parsers import parse_id


class AuditedLoginView(LoginView):
    """Django's sign-in page, with an audit log entry for each password that is checked."""

    template_name = "accounts/login.html"

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        services.record_login(self.request, get_authenticated_user(self.request))
        return response

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        # A form with an invalid field never reaches the throttle, so logging it would let anyone fill the audit log.
        if form.has_error(NON_FIELD_ERRORS) and not getattr(self.request, "axes_locked_out", False):
            services.record_login_failure(self.request, form.cleaned_data["username"])
        return super().form_invalid(form)


@login_not_required
def serve_login_page(request: HttpRequest) -> HttpResponseBase:
    """Serve the sign-in page, or redirect to setup while there is no account."""
    if not User.objects.exists():
        return redirect("setup")
    return AuditedLoginView.as_view()(request)


def render_lockout(request: HttpRequest, original_response: HttpResponse, credentials: object) -> HttpResponse:
    """Return the response that django-axes sends in place of `original_response` for a throttled sign-in."""
    lockout_seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    context = {
        "title": "Too many failed sign-ins",
        "detail": f"Wait {lockout_seconds // 60} minutes, or ask your administrator for a reset link.",
    }
    response = render(request, "error.html", context, status=429)
    response["Retry-After"] = str(lockout_seconds)
    return response


@login_not_required
def set_up_first_owner(request: HttpRequest) -> HttpResponse:
    """Create the installation's first owner and sign them in."""
    if not needs_first_owner():
        return redirect("home")
    form = FirstOwnerForm(request.POST or None, initial={"code": request.GET.get("code", "")})
    if form.is_valid():
        start_session(request, services.create_first_owner(form.save(commit=False)))
        return redirect("home")
    return render(request, "accounts/setup.html", {"form": form})


@never_cache
def edit_account(request: HttpRequest) -> HttpResponse:
    """Change the user's password, or create an API token and show its secret."""
    user = get_authenticated_user(request)
    password_form = AccountPasswordForm(user, request.POST if "old_password" in request.POST else None)
    if password_form.is_valid():
        services.change_own_password(request, user, password_form.cleaned_data["new_password1"])
        messages.success(request, "Your password is changed.")
        return redirect("account")
    token_form = TokenForm(request.POST if "name" in request.POST else None)
    secret = None
    if token_form.is_valid():
        secret = services.create_token(user, token_form.cleaned_data["name"])
        services.record_event(request, user, "Made an API token")
    context = {"password_form": password_form, "token_form": token_form, "secret": secret, "tokens": user.tokens.all()}
    return render(request, "accounts/account.html", context)


@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    """Revoke one of the user's API tokens."""
    services.revoke_token(request, get_authenticated_user(request), pk)
    messages.success(request, "The token no longer works.")
    return redirect("account")


@never_cache
def manage_accounts(request: HttpRequest) -> HttpResponse:
    """List all accounts, and close, reopen or create a reset link for one.

    Owners of studies are not allowed: a reset link would give them access to their members' other studies.
    """
    administrator = get_authenticated_user(request)
    if not administrator.is_superuser:
        raise PermissionDenied("Only the installation's first owner manages accounts.")
    context: dict[str, object] = {"accounts": User.objects.order_by("username")}
    if request.method == "POST":
        account = get_object_or_404(User, pk=parse_id(request.POST.get("user")))
        if "reset" in request.POST:
            context["reset_account"] = account
            context["reset_link"] = services.create_reset_link(request, account, administrator)
        else:
            services.set_account_active(request, account, administrator, is_active="open" in request.POST)
    return render(request, "accounts/accounts.html", context)


class ResetPasswordView(PasswordResetConfirmView):
    """The target of a reset link."""

    template_name = "accounts/reset.html"
    success_url = reverse_lazy("login")

    def form_valid(self, form: SetPasswordForm[User]) -> HttpResponse:
        services.record_password_reset(self.request, form.user)
        messages.success(self.request, "Your password is set, and your API tokens are revoked. Sign in.")
        return super().form_valid(form)
