"""The first owner, invitations, roles, API tokens and password resets."""

import html
import re

import pytest
from django.test import Client
from django.utils import timezone

from webapp.accounts.models import ApiToken, User
from webapp.accounts.services import create_token
from webapp.accounts.tokens import get_setup_code
from webapp.cli.session import get_study

PASSWORD = "a long enough phrase"
SIGN_UP_FORM = {"username": "newcomer", "password1": PASSWORD, "password2": PASSWORD}


def test_setup_without_accounts_is_shown_without_the_code(client):
    assert client.get("/", follow=True).redirect_chain[-1][0] == "/setup/"
    assert get_setup_code() not in client.get("/setup/").text


def test_setup_with_wrong_code_is_rejected(client):
    assert "not the code" in client.post("/setup/", SIGN_UP_FORM | {"code": "guess"}).text
    assert not User.objects.exists()


def test_setup_with_correct_code_grants_ownership_of_existing_studies(client):
    study = get_study("beef", create=True)
    client.post("/setup/", SIGN_UP_FORM | {"code": get_setup_code()})
    assert client.get(study.get_url("settings")).status_code == 200


def test_setup_after_first_owner_exists_creates_no_account(client):
    client.post("/setup/", SIGN_UP_FORM | {"code": get_setup_code()})
    Client().post("/setup/", SIGN_UP_FORM | {"username": "second", "code": get_setup_code()})
    assert User.objects.count() == 1


@pytest.fixture
def invitation_link(study_client):
    page = study_client.post_form("members", roles=["expert", "manager"])
    return re.search(r'value="http://testserver(/invitations/[^"]+)"', page.text)[1]


def test_invitation_when_accepted_grants_its_roles(study_client, invitation_link):
    Client().post(invitation_link, SIGN_UP_FORM)
    roles = study_client.study.memberships.filter(user__username="newcomer").values_list("role", flat=True)
    assert sorted(roles) == ["expert", "manager"]


def test_invitation_when_reused_creates_no_account(invitation_link):
    Client().post(invitation_link, SIGN_UP_FORM)
    Client().post(invitation_link, SIGN_UP_FORM | {"username": "second"})
    assert not User.objects.filter(username="second").exists()


def test_invitation_when_expired_shows_error(study_client, invitation_link):
    study_client.study.invitations.update(expires_at=timezone.now())
    assert "Ask for a new link" in Client().get(invitation_link).text


def test_invitation_when_revoked_shows_error(study_client, invitation_link):
    study_client.post_form("revoke-invitation", study_client.study.invitations.get().pk)
    assert "Ask for a new link" in Client().get(invitation_link).text


def test_set_roles_removing_last_owner_is_rejected(study_client):
    assert "needs an owner" in study_client.post_form("set-roles", study_client.owner.pk, roles=["expert"]).text
    assert study_client.study.memberships.get(user=study_client.owner).role == "owner"


@pytest.fixture
def token_secret(study_client):
    page = study_client.client.post("/account/", {"name": "script"})
    return re.search(r'id="token" value="([^"]+)"', page.text)[1]


def request_studies(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"}).get("/api/studies/")


def test_api_token_when_valid_authenticates_requests(token_secret):
    assert request_studies(token_secret).json()["results"][0]["slug"] == "trial"


def test_api_token_secret_is_not_stored(token_secret):
    assert token_secret not in str(list(ApiToken.objects.values()))


def test_api_token_when_revoked_is_rejected(study_client, token_secret):
    study_client.client.post(f"/account/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert request_studies(token_secret).status_code == 401


def submit_login(user):
    return Client().post("/login/", {"username": user.username, "password": PASSWORD}).status_code


@pytest.fixture
def administrator_client(study_client):
    study_client.owner.is_superuser = True
    study_client.owner.save()
    return study_client.client


def reset_password(administrator_client, user):
    """Create a reset link for `user`, set `PASSWORD` through it, and return the link."""
    page = administrator_client.post("/accounts/", {"user": user.pk, "reset": ""})
    reset_link = html.unescape(re.search(r'value="(http[^"]+)', page.text)[1])
    visitor = Client()
    visitor.post(visitor.get(reset_link)["Location"], {"new_password1": PASSWORD, "new_password2": PASSWORD})
    return reset_link


def test_reset_link_requested_by_study_owner_is_forbidden(study_client):
    response = study_client.client.post("/accounts/", {"user": study_client.users["expert"].pk, "reset": ""})
    assert response.status_code == 403


def test_reset_link_when_used_sets_password_and_revokes_tokens(study_client, administrator_client):
    expert = study_client.users["expert"]
    secret = create_token(expert, "script")
    reset_password(administrator_client, expert)
    assert submit_login(expert) == 302
    assert request_studies(secret).status_code == 401


def test_reset_link_when_reused_shows_error(study_client, administrator_client):
    reset_link = reset_password(administrator_client, study_client.users["expert"])
    assert "has been used" in Client().get(reset_link, follow=True).text


def test_login_with_closed_account_fails(study_client, administrator_client):
    expert = study_client.users["expert"]
    expert.set_password(PASSWORD)
    expert.save()
    administrator_client.post("/accounts/", {"user": expert.pk})
    assert submit_login(expert) == 200


def test_close_own_account_is_rejected(study_client, administrator_client):
    assert (
        "your own account" in administrator_client.post("/accounts/", {"user": study_client.owner.pk}, follow=True).text
    )
    assert User.objects.get(pk=study_client.owner.pk).is_active


def test_change_password_keeps_session_and_logs_event(client):
    user = User.objects.create_user("alice", password="the previous phrase")
    client.force_login(user)
    form = {"old_password": "the previous phrase", "new_password1": PASSWORD, "new_password2": PASSWORD}
    assert "Your password is changed" in client.post("/account/", form, follow=True).text
    assert client.get("/account/").status_code == 200
    assert user.events.get().description == "Changed the password"
    assert submit_login(user) == 302
