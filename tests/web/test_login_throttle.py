"""The limits on failed sign-ins, and what is recorded about them."""

import datetime as dt

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.backends import ModelBackend
from django.db.models import F
from django.test import Client

from webapp.accounts import throttling
from webapp.accounts.models import Event, User
from webapp.accounts.services import set_password

PASSWORD = "a long enough phrase"
ADDRESS = "192.0.2.1"
OTHER_ADDRESS = "192.0.2.2"
FAILED, SIGNED_IN, THROTTLED = 200, 302, 429


@pytest.fixture(autouse=True)
def user(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    return User.objects.create_user("alice", password=PASSWORD)


def post_login(username="alice", password="guess", address=ADDRESS, **headers):
    return Client().post("/login/", {"username": username, "password": password}, REMOTE_ADDR=address, **headers)


def submit_login(*args, **kwargs):
    return post_login(*args, **kwargs).status_code


@pytest.fixture
def lockout():
    """Ten failures as `alice` from `ADDRESS`."""
    assert [submit_login() for _ in range(10)] == [FAILED] * 10


def test_login_after_ten_failures_is_throttled_despite_forwarded_header():
    statuses = [submit_login(HTTP_X_FORWARDED_FOR=f"192.0.2.{index}") for index in range(11)]
    assert statuses == [FAILED] * 10 + [THROTTLED]


def test_login_during_lockout_rejects_correct_password(lockout):
    response = post_login(" alice", PASSWORD)
    assert response.status_code == THROTTLED
    assert response["Retry-After"] == "900"


def test_login_during_lockout_succeeds_from_other_address(lockout):
    assert submit_login(password=PASSWORD, address=OTHER_ADDRESS) == SIGNED_IN
    assert submit_login(password=PASSWORD) == THROTTLED


def test_lockout_expires_after_15_minutes_despite_rejected_attempts(lockout):
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - dt.timedelta(minutes=14))
    assert submit_login() == THROTTLED
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - dt.timedelta(minutes=1))
    assert submit_login(password=PASSWORD) == SIGNED_IN


def test_set_password_lifts_lockout(user, lockout):
    set_password(user, PASSWORD, "Password set")
    assert submit_login(password=PASSWORD) == SIGNED_IN


def test_login_on_tenth_attempt_succeeds_and_resets_count():
    assert [submit_login() for _ in range(9)] == [FAILED] * 9
    assert submit_login(password=PASSWORD) == SIGNED_IN
    assert submit_login() == FAILED


@pytest.mark.parametrize("varied_parameter", ["username", "address"])
def test_login_failures_sharing_only_address_or_username_are_throttled(monkeypatch, varied_parameter):
    monkeypatch.setattr(throttling, "FAILURE_LIMITS", (2, 4, 4))
    statuses = [submit_login(**{varied_parameter: f"192.0.2.{index}"}) for index in range(5)]
    assert statuses == [FAILED] * 4 + [THROTTLED]


def test_login_attempt_is_counted_before_password_check(monkeypatch):
    failure_counts = []

    def record_failure_count(*args, **kwargs):
        failure_counts.append(AccessAttempt.objects.get().failures_since_start)

    monkeypatch.setattr(ModelBackend, "authenticate", record_failure_count)
    submit_login()
    assert failure_counts == [1]


def test_login_behind_proxy_uses_last_forwarded_address(settings):
    settings.BEHIND_PROXY = True
    submit_login(HTTP_X_FORWARDED_FOR=f"192.0.2.9, {OTHER_ADDRESS}")
    assert AccessAttempt.objects.get().ip_address == Event.objects.get().address == OTHER_ADDRESS


def test_login_failure_stores_no_typed_text():
    submit_login("mistyped-secret", "another-secret")
    assert "secret" not in str([AccessAttempt.objects.values().get(), Event.objects.values().get()])


def test_audit_log_lists_logins_and_failures_but_not_throttled_attempts(study_client, user, lockout):
    study_client.study.memberships.create(user=user, role="expert")
    submit_login()
    submit_login(password=PASSWORD, address=OTHER_ADDRESS)
    rows = study_client.get_page("audit").context["accounts_table"].rows
    assert [description for _, _, description, _ in rows] == ["Signed in"] + ["Failed sign-in"] * 10


def test_login_failure_does_not_store_invitation_secret_from_next_parameter():
    next_url = "/invitations/invitation-secret/"
    Client().post(f"/login/?next={next_url}", {"username": "alice", "password": "guess", "next": next_url})
    assert "secret" not in str(AccessAttempt.objects.values().get())


def test_login_without_password_adds_no_audit_event():
    """Such a request is never throttled, so logging it would let anyone fill the audit log."""
    assert submit_login(password="") == FAILED
    assert not Event.objects.exists()
