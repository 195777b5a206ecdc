"""The demo's accounts, and their isolation from real studies."""

import pytest
from django.test import Client
from django.urls import reverse

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.accounts.services import create_first_owner
from webapp.cli.session import get_study
from webapp.demo import accounts
from webapp.studies.models import Study
from webapp.studies.services.members import accept_invitation, create_invitation
from webapp.studies.services.studies import create_study


@pytest.fixture
def demo_users():
    users = accounts.create_accounts()
    create_study(Study(name="Demo", is_synthetic=True), users["owner"])
    return users


@pytest.fixture
def demo_client(demo_users):
    client = Client()
    client.force_login(demo_users["owner"])
    return client


def test_each_password_authenticates_only_its_own_account(demo_users):
    passwords = [accounts.describe_password(user) for user in demo_users.values()]
    for user, expected_password in zip(demo_users.values(), passwords, strict=True):
        assert [password for password in passwords if user.check_password(password)] == [expected_password]


def test_restart_keeps_a_changed_password(demo_users):
    demo_users["expert"].set_password("a long enough phrase")
    demo_users["expert"].save()
    users = accounts.create_accounts()
    assert users["expert"].check_password("a long enough phrase")
    assert "changed" in accounts.describe_password(users["expert"])


def test_restart_keeps_a_closed_account_closed(demo_users):
    User.objects.filter(username="demo-leader").update(is_active=False, password="!")
    users = accounts.create_accounts()
    assert accounts.describe_password(users["leader"]) == "(closed)"
    assert not users["leader"].has_usable_password()


def test_demo_rejects_a_real_account_with_a_demo_username():
    User.objects.create(username="demo-expert")
    with pytest.raises(FoodQCError, match="not a demo account"):
        accounts.create_accounts()
    assert User.objects.count() == 1


def test_study_from_the_command_line_is_assigned_to_the_first_owner(demo_client):
    study = get_study("beef", create=True)
    assert demo_client.get(study.get_url("study")).status_code == 404
    owner = create_first_owner(User(username="owner"))
    assert [membership.user for membership in study.memberships.all()] == [owner]


def test_command_line_rejects_a_demo_account_as_owner(demo_users):
    with pytest.raises(FoodQCError, match="demo account"):
        get_study("beef", create=True, owner="demo-owner")
    assert not Study.objects.filter(is_synthetic=False).exists()


def test_demo_account_cannot_create_a_study(demo_client):
    assert "New study" not in demo_client.get("/").text
    assert "A demo account cannot" in demo_client.post(reverse("new-study"), {"name": "Real", "template": "blank"}).text
    assert demo_client.post("/api/studies/", {"name": "Real"}).status_code == 403
    assert not Study.objects.filter(is_synthetic=False).exists()


@pytest.fixture
def invitation_url(study_client):
    secret = create_invitation(study_client.study, ["expert"], "", study_client.owner)
    return reverse("invitation", args=[secret])


def test_demo_account_cannot_accept_an_invitation_to_a_real_study(demo_client, study_client, invitation_url):
    assert "cannot join a real study" in demo_client.post(invitation_url, follow=True).text
    assert demo_client.get(study_client.get_url("study")).status_code == 404
    assert study_client.study.invitations.count() == 1


def test_invitation_page_lets_a_demo_account_sign_out_and_join(demo_client, invitation_url):
    assert "Sign out and continue" in demo_client.get(invitation_url).text
    response = demo_client.post(reverse("logout"), {"next": invitation_url}, follow=True)
    assert "Create account and join" in response.text


def test_account_invited_to_a_demo_study_cannot_create_a_study(demo_users, client):
    secret = create_invitation(Study.objects.get(), ["owner"], "", demo_users["owner"])
    guest = User(username="guest")
    accept_invitation(secret, guest)
    client.force_login(guest)
    assert client.post("/api/studies/", {"name": "Real"}).status_code == 403
