"""Checks the Python version, bundles the browser code, and adds it and the templates to the wheel."""

import platform
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def check_python_version(required_version: str) -> None:
    """Exit unless this interpreter's major and minor version are `required_version`, such as "3.14"."""
    if not platform.python_version().startswith(f"{required_version}."):
        raise SystemExit(
            f"FoodQC needs Python {required_version}, and this is Python {platform.python_version()}. "
            f"Run `make setup`, which finds or downloads Python {required_version} and installs FoodQC into .venv."
        )


class BundleAssets(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        check_python_version(Path(self.root, ".python-version").read_text().strip())
        if version == "editable":
            return
        npm = shutil.which("npm")
        if npm is None:
            raise SystemExit("Building FoodQC from source needs Node.js 26 with npm, and npm is not on PATH.")
        if not Path(self.root, "node_modules").exists():
            subprocess.run([npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=self.root, check=True)
        subprocess.run([npm, "run", "build"], cwd=self.root, check=True)
        build_data["force_include"] |= {"templates": "webapp/templates", "static/dist": "webapp/static/dist"}
