"""FoodQC's scientific library. It takes and returns arrays and dataclasses, and imports neither Django nor Celery."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foodqc.learn.export.package import Package

# ONNX Runtime and the Hugging Face clients report usage unless these are set before they are imported.
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


def load(path: Path | str) -> "Package":
    """Open the exported `.foodqc` file at `path`. The model runs without a server or a database."""
    from foodqc.io.files import File
    from foodqc.learn.export.package import read_package

    return read_package(File.from_disk(path))
