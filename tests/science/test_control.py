"""Specification limits, control charts, drift, evenness and image quality checks."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foodqc.io.files import File
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.image_quality import ImageQualityCheck
from foodqc.quality.control_charts import TREND_RULE_NAME, compute_individuals_chart
from foodqc.quality.drift import detect_drift
from foodqc.quality.evenness import compute_cv_pct
from foodqc.quality.specification import evaluate_intervals
from foodqc.synthetic.steak import generate_steak
from tests.factories import encode_image

STANDARD_NORMAL_ERRORS = np.random.default_rng(0).normal(size=(400, 20))
HALF_WIDTH_90_PCT = 1.645


@pytest.mark.parametrize(
    ("low", "high", "is_flagged", "minimum", "expected"),
    [
        pytest.param(3, 5, False, 3, "pass", id="starts on the minimum"),
        pytest.param(7, 7, False, 3, "pass", id="equals the maximum"),
        pytest.param(2, 4, False, 3, "check", id="crosses the minimum"),
        pytest.param(0, 9, False, 3, "check", id="crosses both limits"),
        pytest.param(4, 4, True, 3, "check", id="flagged"),
        pytest.param(0, 2.9, False, 3, "fail", id="below the minimum"),
        pytest.param(7.1, 9, False, 3, "fail", id="above the maximum"),
        pytest.param(0, 2.9, False, None, "pass", id="no minimum"),
    ],
)
def test_evaluate_intervals_follows_interval_and_flag(low, high, is_flagged, minimum, expected):
    assert evaluate_intervals(np.array([low]), np.array([high]), np.array([is_flagged]), minimum, 7) == [expected]


def test_individuals_chart_matches_nist_handbook():
    """NIST/SEMATECH e-Handbook, section 6.3.2.2."""
    chart = compute_individuals_chart(np.array([49.6, 47.6, 49.9, 51.3, 47.8, 51.2, 52.6, 52.4, 53.6, 52.1]))
    assert (chart.centre, chart.centre + 3 * chart.sigma) == pytest.approx((50.81, 55.8041), abs=1e-3)


@pytest.mark.parametrize(
    ("later_values", "rule_name"),
    [
        ([3.1], "Beyond a control limit"),
        ([2.2, 0, 2.2], "Two of three beyond 2σ"),
        ([1.2, 1.2, -0.1, 1.2, 1.2], "Four of five beyond 1σ"),
        ([0.2, 0.3] * 4, "Eight in a row on one side"),
        ([-0.9, -0.6, -0.3, 0.1, 0.4, 0.7], TREND_RULE_NAME),
    ],
)
@given(st.sampled_from([1, -1]), st.floats(-100, 100))
def test_run_rule_signals_only_its_last_point(later_values, rule_name, sign, offset):
    values = np.array([0.564, -0.564] * 10 + later_values)
    assert compute_individuals_chart(offset + sign * values).signals == {len(values) - 1: rule_name}


def test_drift_false_alarm_rate_is_below_2_pct():
    assert np.mean([bool(detect_drift(errors, HALF_WIDTH_90_PCT).reason) for errors in STANDARD_NORMAL_ERRORS]) < 0.02


def test_drift_with_positive_bias_reports_high_estimates():
    assert "too high" in detect_drift(STANDARD_NORMAL_ERRORS[0] + 2, HALF_WIDTH_90_PCT).reason


def test_drift_with_large_unbiased_errors_reports_low_coverage():
    assert "inside its 90% interval" in detect_drift(np.array([3, -3] * 10), HALF_WIDTH_90_PCT).reason


def test_drift_with_four_samples_is_not_evaluated():
    assert detect_drift(STANDARD_NORMAL_ERRORS[0, :4] + 9, 1) is None


@pytest.mark.parametrize(("values", "expected"), [([9, 10, 11], 10), ([5], None), ([0, 0], None)])
def test_cv_needs_two_values_and_a_positive_mean(values, expected):
    assert compute_cv_pct(values) == expected


def create_inputs(images):
    return [ModelInput(File.from_bytes("image.png", encode_image(rgb))) for rgb in images]


def test_image_quality_check_detects_blur_and_exposure_relative_to_training_images():
    training_images = [generate_steak(seed, marbling_pct=2 + seed, width=320).rgb for seed in range(10)]
    quality_check = ImageQualityCheck.fit(create_inputs(training_images), RunContext())
    rgb = generate_steak(50, width=320).rgb
    variants = [rgb, cv2.GaussianBlur(rgb, (0, 0), 3), rgb // 2, cv2.convertScaleAbs(rgb, alpha=1.8)]
    issues = quality_check.detect_issues(create_inputs(variants), RunContext())
    assert issues == ["", "blurred", "too dark", "too bright"]
