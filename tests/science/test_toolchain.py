"""Every file names the same versions, and the locks name no registry."""

import json
import re
import tomllib
from pathlib import Path

import pytest

import hatch_build

ROOT = Path(__file__).parents[2]
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
NODE_VERSION = json.loads((ROOT / "package.json").read_text())["engines"]["node"].removeprefix(">=")


def test_package_requires_the_pinned_python():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"] == f"=={PYTHON_VERSION}.*"


@pytest.mark.parametrize("filename", ["Dockerfile", "README.md"])
def test_file_names_the_pinned_versions(filename):
    text = (ROOT / filename).read_text()
    assert set(re.findall(r"(?i)python[ :](3\.\d+)", text)) == {PYTHON_VERSION}
    assert set(re.findall(r"(?i)node(?:\.js)?[ :](\d+)", text)) == {NODE_VERSION}


@pytest.mark.parametrize("version", ["3.13.2", "3.15.1", "3.140.0"])
def test_building_under_another_python_names_both_versions(monkeypatch, version):
    monkeypatch.setattr(hatch_build.platform, "python_version", lambda: version)
    with pytest.raises(SystemExit, match=f"needs Python {PYTHON_VERSION}, and this is Python {version}"):
        hatch_build.check_python_version(PYTHON_VERSION)


def test_locks_name_no_registry():
    assert "://" not in (ROOT / "requirements.lock").read_text()
    packages = json.loads((ROOT / "package-lock.json").read_text())["packages"]
    assert [name for name, package in packages.items() if "resolved" in package and not package.get("link")] == []
