"""Timing, result tables and generated inputs that the benchmarks share."""

import os
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

DATA_DIRECTORY = Path(os.environ.get("FOODQC_REFERENCE_DATA", "reference")) / "data"
FOODQC_COMMAND = Path(sys.executable).with_name("foodqc")
COMPARISON_COLUMNS = ["Path", "Peer", "FoodQC (s)", "Peer (s)", "Ratio", "Peak MB, FoodQC / peer"]
DISTINCT_IMAGE_COUNT = 40


class CommandMeasurement(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def print_table(columns, rows):
    """Print a Markdown table, with floats to three significant digits."""
    for row in [columns, ["---"] * len(columns), *rows]:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def build_comparison_row(path, peer, foodqc_seconds, peer_seconds, peak_mb=None):
    """Return a row for `COMPARISON_COLUMNS`. `peak_mb` is the pair of FoodQC's and the peer's peak memory."""
    memory_text = " / ".join(f"{mb:.3g}" if mb < 100 else f"{mb:.0f}" for mb in peak_mb or [])
    return [path, peer, foodqc_seconds, peer_seconds, f"{peer_seconds / foodqc_seconds:.1f}×", memory_text]


def measure_median_seconds(function, repeats=5):
    durations = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)


def measure_commands(*commands, env=None):
    """Run `commands` concurrently. Peak memory is the maximum of the summed RSS of all their processes."""
    import psutil

    start_time = time.perf_counter()
    peak_bytes = 0
    with tempfile.TemporaryFile("a+") as output:
        processes = [psutil.Popen(list(map(str, args)), env=env, stdout=output, stderr=output) for args in commands]
        running = processes
        while running:
            _, running = psutil.wait_procs(running, 0.2)
            with suppress(psutil.Error):
                descendants = [child for process in running for child in process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(process.memory_info().rss for process in running + descendants))
        seconds = time.perf_counter() - start_time
        output.seek(0)
        assert not any(process.returncode for process in processes), output.read()[-2000:]
        return CommandMeasurement(seconds, peak_bytes / 1e6, output.read())


def create_steak_dataset(count, width=400):
    """Return `count` JPEGs and `scores.csv` by name. Images after the first 40 are shifted copies of those."""
    from foodqc.imaging.renditions import encode_jpeg
    from foodqc.synthetic.steak import generate_steak

    distinct_count = min(count, DISTINCT_IMAGE_COUNT)
    images = [
        generate_steak(seed, marbling_pct=2 + 16 * seed / distinct_count, width=width).rgb
        for seed in range(distinct_count)
    ]
    files = {}
    rows = ["image,marbling"]
    for index in range(count):
        copy_index, image_index = divmod(index, DISTINCT_IMAGE_COUNT)
        files[f"{index}.jpg"] = encode_jpeg(np.roll(images[image_index], (copy_index % 8, copy_index // 8), (0, 1)))
        rows.append(f"{index}.jpg,{1 + 8 * image_index / distinct_count}")
    return files | {"scores.csv": "\n".join(rows).encode()}
