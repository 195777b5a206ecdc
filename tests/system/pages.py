"""Opening browser pages on an installation, and the steps that many browser tests share."""

import re
from contextlib import contextmanager

from tests.polling import wait_until

PASSWORD = "a long enough phrase"
CREATE_OWNER_SCRIPT = f"""
from webapp.accounts.models import User
from webapp.accounts.services import create_first_owner
owner = User(username="owner")
owner.set_password("{PASSWORD}")
create_first_owner(owner)
"""
"""Code for `Installation.run_python` that creates the first owner and binds it to the name `owner`."""


@contextmanager
def create_page_opener(browser):
    """Yield a function `(installation, **context_options)` that opens a page in a new browser context.

    On exit, close the contexts and assert that no page had a script error, a 404 or 5xx response, or a CSP violation.
    """
    contexts = []
    errors = []

    def check_response(response):
        if response.status == 404 or response.status >= 500:
            errors.append(f"{response.status} {response.url}")

    def check_console_message(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    def collect_errors(page):
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("response", check_response)
        page.on("console", check_console_message)

    def open_page(installation, **context_options):
        default_options = {"base_url": installation.url, "viewport": {"width": 1280, "height": 900}}
        context = browser.new_context(**default_options | context_options)
        context.on("page", collect_errors)
        contexts.append(context)
        return context.new_page()

    try:
        yield open_page
    finally:
        for context in contexts:
            context.close()
    assert not errors


def submit_setup_form(page, installation):
    """Create the first owner through the setup link that the server printed."""
    link = wait_until(lambda: re.search(r"http\S+/setup/\S+", installation.log), "the setup link")[0]
    page.goto(link)
    page.get_by_label("Username").fill("owner")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()


def submit_login_form(page):
    """Sign in as the first owner, and wait for the home page."""
    page.goto("/login/")
    page.get_by_label("Username").fill("owner")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url("/")


def submit_study_form(page, name):
    """Create the study `name` on the open new-study page, and return the URL of its overview."""
    page.get_by_label("Name").fill(name)
    page.get_by_role("button", name="Create study").click()
    page.wait_for_url(f"/studies/{name.lower()}/")
    return page.url


def post_json(page, url, body):
    """Post `body` to `url` with the session and CSRF token of `page`, and return the decoded response."""
    token = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "foodqc_csrf")
    response = page.request.post(url, data=body, headers={"X-CSRFToken": token})
    assert response.ok, response.text()
    return response.json()
