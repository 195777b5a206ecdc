"""`python -m tests.walk DIRECTORY [ROLE ...]` opens every kind of page of the demo, and saves a screenshot of each.

It follows links as each role, at desktop and phone sizes, and lists accessibility violations and horizontal overflow.
"""

import re
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import CHROMIUM_FLAGS, find_accessibility_violations, find_chromium
from tests.installation import Installation
from tests.polling import wait_until

ROLES = ["owner", "expert", "leader", "assessor", "manager"]
VIEWPORTS = {"desktop": {"width": 1280, "height": 900}, "phone": {"width": 360, "height": 800}}
FILE_URL = re.compile(r"download=|/original|\.jpg|/api/|/exports/")
STUDY_SPECIFIC_PATH = re.compile(r"/(models/\d+|regions)/$")
SECTION_PATH = re.compile(r"/studies/[^/]+/((models|results|panels|rankings)/)?")
COUNT_ACTIVE_JOBS_SCRIPT = """
import time
from webapp.jobs.models import Job
time.sleep(10)
print(Job.objects.filter(status__in=["queued", "running"]).count())"""


def get_page_kind(path):
    """Return `path` without its ids, and without its study unless the page differs between studies."""
    if path == "/":
        return "home"
    if not STUDY_SPECIFIC_PATH.search(path):
        path = re.sub("^/studies/[^/]+", "", path)
    return re.sub(r"\d+", "N", path)


def visit_pages(page, base_url):
    """Navigate `page` to one page of each kind, and yield its name and HTTP status."""
    urls = [f"{base_url}/"]
    visited_kinds = set()
    for url in urls:
        path = url.removeprefix(base_url).partition("?")[0]
        kind = get_page_kind(path)
        is_new_kind = kind not in visited_kinds
        if not is_new_kind and not SECTION_PATH.fullmatch(path):
            continue
        visited_kinds.add(kind)
        response = page.goto(url)
        page.wait_for_load_state("networkidle")
        if is_new_kind or not response.ok:
            name = re.sub(r"\W+", "-", kind).strip("-") or "overview"
            yield name, response.status
        for link in page.eval_on_selector_all("a[href]", "links => links.map(link => link.href.split('#')[0])"):
            if link.startswith(base_url) and link not in urls and not FILE_URL.search(link):
                urls.append(link)


def inspect_page(page, path_prefix):
    """Save a screenshot for each viewport, and return the page's violations."""
    violations = find_accessibility_violations(page)
    for viewport_name, viewport in reversed(VIEWPORTS.items()):
        page.set_viewport_size(viewport)
        page.wait_for_timeout(150)
        page.screenshot(path=f"{path_prefix}-{viewport_name}.png", full_page=True)
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            violations.append(f"wider than the {viewport_name}")
    return violations


def sign_in(page, base_url, username, password):
    page.goto(f"{base_url}/login/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(f"{base_url}/")


def inspect_site(base_url, passwords, output_directory, roles):
    """Print each violation, and return their number."""
    violation_count = 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        for role in roles:
            page = browser.new_page(viewport=VIEWPORTS["desktop"], reduced_motion="reduce")
            sign_in(page, base_url, f"demo-{role}", passwords[role])
            for name, status in visit_pages(page, base_url):
                violations = inspect_page(page, output_directory / f"{role}-{name}")
                if status != 200:
                    violations.append(f"status {status}")
                for violation in violations:
                    print(role, name, violation, flush=True)
                violation_count += len(violations)
    return violation_count


def main(output_directory, *roles):
    with tempfile.TemporaryDirectory() as home:
        installation = Installation(home, postgres_url="", redis_url="").start_server("demo")
        try:
            wait_until(lambda: installation.run_python(COUNT_ACTIVE_JOBS_SCRIPT) == "0", "the demo's models", 1200)
            passwords = dict(re.findall(r"demo-(\w+) +(\S+)", installation.log))
            return int(inspect_site(installation.url, passwords, Path(output_directory), roles or ROLES) > 0)
        finally:
            installation.stop_server()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
