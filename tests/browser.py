"""Launching Chromium, and checking pages with axe-core."""

import shutil
from pathlib import Path

AXE_SCRIPT_PATH = Path(__file__).parents[1] / "node_modules/axe-core/axe.min.js"
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
]


def find_chromium():
    """Return the path of the system's Chromium, or None to use Playwright's."""
    return shutil.which("chromium") or shutil.which("chromium-browser")


def find_accessibility_violations(page):
    """Return a description of each violation on `page` that axe-core rates serious or critical."""
    page.evaluate(AXE_SCRIPT_PATH.read_text())
    violations = page.evaluate("() => axe.run({resultTypes: ['violations']}).then(result => result.violations)")
    return [
        f"{violation['id']}: {violation['nodes'][0]['html'][:150]}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]
