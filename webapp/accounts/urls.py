"""Routes of the accounts app."""

from django.contrib.auth.views import LogoutView
from django.urls import path

from webapp.accounts import views

urlpatterns = [
    path("login/", views.serve_login_page, name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("setup/", views.set_up_first_owner, name="setup"),
    path("accounts/", views.manage_accounts, name="accounts"),
    path("reset/<uidb64>/<token>/", views.ResetPasswordView.as_view(), name="reset-password"),
    path("account/", views.edit_account, name="account"),
    path("account/tokens/<int:pk>/revoke/", views.revoke_token, name="revoke-token"),
]
