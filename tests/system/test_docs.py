"""The manual's `sh` and `python` blocks run as written, and its links and lists are complete."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from foodqc.synthetic.crumb import generate_crumb
from tests.api_client import ApiClient
from tests.factories import (
    create_spot_files,
    create_spot_image,
    create_steak_files,
    create_steak_jpeg,
    create_zip,
    encode_image,
    write_files,
)
from tests.installation import Installation
from webapp.cli import main

pytestmark = pytest.mark.once
ROOT = Path(__file__).parents[2]
PAGE_PATHS = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
COMMAND_PAGES = ["README.md", "docs/command-line.md", "docs/deployment.md"]


def list_code_blocks(page, language):
    """Return the blocks of `page` in `language`, except those that run `make`."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)
    return [block for block in blocks if not block.startswith("make")]


def list_heading_anchors(path):
    headings = re.findall("^#+ (.*)", path.read_text(), re.M)
    return [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]


def run_shell_script(installation, script):
    env = installation.env | {"PATH": f"{Path(sys.executable).parent}:{installation.env['PATH']}"}
    command = ["bash", "-e", "-c", script]
    process = subprocess.run(command, env=env, cwd=installation.home.parent, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def create_crumb_jpeg():
    return encode_image(generate_crumb(0, size_px=200).rgb, "JPEG")


def write_example_inputs(directory):
    steak_files = create_steak_files(10)
    tasting_rows = [
        f"{assessor},{product},{assessor % 2 + ord(product) % 5 + (assessor == ord(product) % 3)}"
        for assessor in range(4)
        for product in "ab"
    ]
    write_files(directory, steak_files)
    write_files(directory / "floss", create_spot_files(3, 0))
    other_files = {
        "labels.csv": steak_files["scores.csv"],
        "new-photos/a.jpg": create_steak_jpeg(50, 9),
        "camera/Brand A/Lot 9.jpg": create_steak_jpeg(51, 9),
        "new-floss/a.png": encode_image(create_spot_image(9)[0]),
        "crumb/a.jpg": create_crumb_jpeg(),
        "tasting.csv": "\n".join(["assessor,product,salt", *tasting_rows]),
    }
    write_files(directory, other_files)


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    """The working directory after the manual's commands have run. Their output is in `output.txt`."""
    directory = tmp_path_factory.mktemp("examples")
    write_example_inputs(directory)
    script = "\n".join(block for page in COMMAND_PAGES for block in list_code_blocks(page, "sh"))
    output = run_shell_script(Installation(directory / "home"), script.replace("--minutes 5", "--minutes 0.05"))
    (directory / "output.txt").write_text(output)
    return directory


def test_every_page_with_commands_is_tested():
    pages_with_commands = {path for path in PAGE_PATHS if list_code_blocks(path, "sh")}
    assert pages_with_commands == {ROOT / page for page in [*COMMAND_PAGES, "docs/api.md"]}


def test_command_examples_write_their_outputs(example_directory):
    assert "Added 1 photo, 1 product, 1 sample. Estimated 1 photo." in (example_directory / "output.txt").read_text()
    assert (example_directory / "masks/a.png").exists()
    assert (example_directory / "report.pdf").exists()


@pytest.mark.parametrize("code", list_code_blocks("docs/library.md", "python"), ids=lambda code: code.split()[1])
def test_library_example_prints_numbers(example_directory, code):
    process = subprocess.run([sys.executable, "-c", code], cwd=example_directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert float(process.stdout.split()[0]) > 0


def test_api_example_trains_and_measures(installation, tmp_path):
    write_files(tmp_path, {"photos.zip": create_zip(create_steak_files(10)), "crumb.jpg": create_crumb_jpeg()})
    installation.env["TOKEN"] = ApiClient(installation).token
    (script,) = list_code_blocks("docs/api.md", "sh")
    output = run_shell_script(installation, script.replace("http://127.0.0.1:8000", installation.start_server().url))
    assert '"basis":"held_out"' in output
    assert "porosity_pct" in output


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_links_resolve(page_path):
    for link in re.findall(r"\]\(([^)]+)\)", page_path.read_text()):
        relative_path, _, anchor = link.partition("#")
        target_path = page_path.parent / (relative_path or page_path.name)
        assert target_path.exists(), link
        if anchor:
            assert anchor in list_heading_anchors(target_path), link


def test_command_reference_lists_every_command():
    reference = (ROOT / "docs/command-line.md").read_text()
    assert [name for name in main.commands if f"`{name}" not in reference] == []


def test_licence_page_lists_every_dependency():
    licences = (ROOT / "docs/licences.md").read_text()
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [requirement for requirement in requirements if re.match(r"[\w-]+", requirement)[0] not in licences] == []
