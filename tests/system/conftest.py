"""Fixtures for tests that run a real installation and drive it with Chromium."""

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.browser import CHROMIUM_FLAGS, find_chromium
from tests.installation import Installation
from tests.system.pages import create_page_opener, submit_login_form, submit_setup_form

expect.set_options(timeout=30_000)


@pytest.fixture
def installation(tmp_path):
    """An empty installation whose server has not been started."""
    installation = Installation(tmp_path / "home")
    yield installation
    installation.stop_server()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        except Error:
            pytest.skip("Chromium is not on PATH, and Playwright's could not be started")
        yield browser
        browser.close()


@pytest.fixture
def open_page(browser):
    """A function `(installation, **context_options)` that returns a new page. Errors on the page fail the test."""
    with create_page_opener(browser) as open_page:
        yield open_page


@pytest.fixture
def create_first_owner(installation, open_page):
    """A function that starts the server, creates the first account in a browser, and returns the signed-in page."""

    def create_first_owner():
        page = open_page(installation.start_server())
        submit_setup_form(page, installation)
        return page

    return create_first_owner


@pytest.fixture
def sign_in(installation, open_page):
    """A function `(**context_options)` that returns a new page on which the first owner is signed in."""

    def sign_in(**context_options):
        page = open_page(installation, **context_options)
        submit_login_form(page)
        return page

    return sign_in


@pytest.fixture(scope="module")
def shared_installation(tmp_path_factory):
    """A running, initially empty installation that the tests of a module share."""
    installation = Installation(tmp_path_factory.mktemp("home"))
    try:
        yield installation.start_server()
    finally:
        installation.stop_server()


@pytest.fixture(scope="module")
def open_shared_page(browser):
    """Like `open_page`, for pages that last as long as the module."""
    with create_page_opener(browser) as open_page:
        yield open_page


@pytest.fixture(scope="module")
def owner_page(shared_installation, open_shared_page):
    """The page on which the first owner of `shared_installation` signed up."""
    page = open_shared_page(shared_installation)
    submit_setup_form(page, shared_installation)
    return page
