"""Rater bias, repeatability and intraclass correlations."""

import json
from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from foodqc.sensory.raters import compute_icc, compute_rater_statistics, find_complete_blocks


def test_rater_statistics_recover_simulated_bias_and_repeatability():
    rng = np.random.default_rng(0)
    items, raters, _ = (grid.ravel() for grid in np.mgrid[:400, :3, :2])
    true_values = rng.uniform(0, 10, 400)
    biases = np.array([1, 0, 0])
    noise_sds = np.array([0.2, 0.2, 1])
    scores = true_values[items] + biases[raters] + rng.normal(0, noise_sds[raters])
    statistics, _ = compute_rater_statistics(items, raters, scores)
    assert [rater.bias for rater in statistics] == pytest.approx([1, -0.5, -0.5], abs=0.08)
    assert [rater.repeatability_sd for rater in statistics] == pytest.approx([0.2, 0.2, 1], rel=0.1)


def test_rater_statistics_of_single_rater_are_none():
    (rater,), _ = compute_rater_statistics(np.arange(4), np.zeros(4, int), np.arange(4.0))
    assert (rater.bias, rater.correlation, rater.repeatability_sd) == (None, None, None)


def test_icc_of_constant_table_is_empty():
    assert compute_icc(np.ones((5, 3))) == {}


@pytest.fixture
def simulated_table():
    """600 items × 4 raters, with an item variance of 4 and an error variance of 1."""
    rng = np.random.default_rng(0)
    return rng.normal(0, 2, (600, 1)) + rng.normal(0, 1, (600, 4))


def test_icc3_recovers_variance_ratio(simulated_table):
    assert compute_icc(simulated_table)["ICC3"].value == pytest.approx(4 / 5, abs=0.03)


def test_icc1_f_statistic_matches_scipy(simulated_table):
    assert compute_icc(simulated_table)["ICC1"].f_statistic == pytest.approx(stats.f_oneway(*simulated_table).statistic)


def test_find_complete_blocks_separates_disjoint_rater_groups():
    means = np.full((20, 5), np.nan)
    means[:10, :2] = 1
    means[10:, 2:] = 1
    means[11, 3] = np.nan
    assert [(len(items), raters.tolist()) for items, raters in find_complete_blocks(means)] == [
        (10, [0, 1]),
        (9, [2, 3, 4]),
    ]


def test_icc_of_shrout_fleiss_data_matches_r(reference_directory):
    directory = reference_directory / "sensory/shrout-fleiss"
    rows = np.loadtxt(directory / "data.csv", str, delimiter=",", skiprows=1)
    forms = compute_icc(rows[np.lexsort((rows[:, 0], rows[:, 1])), 3].astype(float).reshape(6, 4))
    for name, r_form in json.loads((directory / "expected.json").read_text())["icc"].items():
        expected = [r_form[key] for key in ("value", "lower", "upper", "F", "p")]
        assert astuple(forms[name]) == pytest.approx(expected, rel=1e-9), name
