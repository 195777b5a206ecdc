"""The progress reports of commands."""

import io
import subprocess
import sys
import time

import pytest

from webapp.cli.progress import ProgressBar

REPORT_PROGRESS_SCRIPT = """
from webapp.cli.progress import ProgressBar
with ProgressBar() as report_progress:
    report_progress(0.5, "Reading")
"""


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_progress_bar_without_terminal_logs_one_line_per_interval(capsys):
    with ProgressBar() as report_progress:
        report_progress(0.25, "Reading")
        report_progress(0.5, "Training")
    assert capsys.readouterr().err == " 25% Reading\n"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("fraction", "expected"), [(0.25, " 25%"), (1.01, "100%")])
def test_progress_bar_on_terminal_shows_percentage_and_message(monkeypatch, fraction, expected):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    with ProgressBar() as report_progress:
        time.sleep(0.15)  # tqdm redraws at most every 0.1 seconds.
        report_progress(fraction, "Reading")
        last_line = terminal.getvalue().rsplit("\r", 1)[-1]
    assert last_line.startswith(expected)
    assert last_line.endswith("Reading")


def test_progress_bar_imports_no_module_from_the_working_directory(tmp_path):
    script_path = tmp_path / "report_progress.py"
    script_path.write_text(REPORT_PROGRESS_SCRIPT)
    working_directory = tmp_path / "data"
    working_directory.mkdir()
    (working_directory / "signal.py").write_text("raise SystemExit('Imported from the working directory.')")
    process = subprocess.run([sys.executable, script_path], cwd=working_directory, capture_output=True, text=True)
    assert process.stderr == " 50% Reading\n"
