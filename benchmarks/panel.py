"""Time the analysis of 30 assessors × 20 products × 3 replicates × 30 attributes: `python -m benchmarks.panel`."""

import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import stats

from benchmarks.common import measure_median_seconds, print_table
from foodqc.formats.panel_sheets import read_panel_sheet
from foodqc.formats.table_reader import read_table
from foodqc.formats.table_writer import encode_csv
from foodqc.io.files import File
from foodqc.sensory.maps import compute_tucker1
from foodqc.sensory.report import build_panel_report
from tests.installation import Installation

ASSESSOR_COUNT = 30
PRODUCT_COUNT = 20
REPLICATE_COUNT = 3
ATTRIBUTE_COUNT = 30


def simulate_scores():
    """Return assessors × products × replicates × attributes."""
    rng = np.random.default_rng(0)
    product_effects = rng.normal(0, 0.5, (1, PRODUCT_COUNT, 1, ATTRIBUTE_COUNT))
    noise = rng.normal(size=(ASSESSOR_COUNT, PRODUCT_COUNT, REPLICATE_COUNT, ATTRIBUTE_COUNT))
    return (5 + product_effects + noise).round(1)


def measure_command_seconds(csv_content):
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "panel.csv").write_bytes(csv_content)
        installation = Installation(directory)
        return measure_median_seconds(lambda: installation.run_command("panel", "panel.csv", "--json"), 3)


def measure_scipy_tukey_seconds(attribute_report, cell_means):
    """Time SciPy's Tukey p-values for one attribute, and check that they equal those in `attribute_report`."""
    residuals = cell_means - cell_means.mean(axis=0) - cell_means.mean(axis=1, keepdims=True) + cell_means.mean()
    ms_error = (residuals**2).sum() / attribute_report.df_error
    q = [abs(pair.difference) / np.sqrt(ms_error / ASSESSOR_COUNT) for pair in attribute_report.pairs]
    start_time = time.perf_counter()
    scipy_p_values = stats.studentized_range.sf(q, PRODUCT_COUNT, attribute_report.df_error)
    seconds = time.perf_counter() - start_time
    np.testing.assert_allclose([pair.p_value for pair in attribute_report.pairs], scipy_p_values, atol=1e-7)
    return seconds


def main():
    array = simulate_scores()
    header = ["assessor", "product", "replicate", *(f"x{index}" for index in range(ATTRIBUTE_COUNT))]
    csv_content = encode_csv([header, *([*index, *array[index].tolist()] for index in np.ndindex(array.shape[:3]))])
    scores = read_panel_sheet(read_table(File.from_bytes("panel.csv", csv_content))).scores

    start_time = time.perf_counter()
    report = build_panel_report(scores)
    compute_tucker1(scores)
    library_seconds = time.perf_counter() - start_time
    command_seconds = measure_command_seconds(csv_content)
    scipy_seconds = measure_scipy_tukey_seconds(report.attributes["x0"], array[..., 0].mean(axis=2))

    rows = [
        ["Full analysis in the library, first call", library_seconds],
        ["`foodqc panel --json`, with start-up and reading", command_seconds],
        [f"SciPy's Tukey p-values alone (one attribute, times {ATTRIBUTE_COUNT})", ATTRIBUTE_COUNT * scipy_seconds],
    ]
    print_table(["Work", "Seconds"], rows)


if __name__ == "__main__":
    main()
