"""Serving orders and the triangle test."""

from collections import Counter
from itertools import islice, pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foodqc.sensory.design import generate_serving_orders
from foodqc.sensory.triangle import compute_sample_size, run_triangle_test


@given(st.integers(2, 14), st.integers(0, 99))
def test_serving_orders_balance_position_and_carry_over(product_count, seed):
    order_count = product_count * (1 + product_count % 2)
    orders = list(islice(generate_serving_orders(product_count, Random(seed)), order_count))
    position_counts = Counter(pair for order in orders for pair in enumerate(order))
    successor_counts = Counter(pair for order in orders for pair in pairwise(order))
    assert len(position_counts) == product_count**2
    assert len(successor_counts) == product_count * (product_count - 1)
    assert len(set(position_counts.values())) == len(set(successor_counts.values())) == 1


@given(st.integers(1, 120), st.floats(0, 1))
def test_triangle_test_matches_scipy(trial_count, correct_fraction):
    correct_count = round(correct_fraction * trial_count)
    result = run_triangle_test(correct_count, trial_count)
    expected_p_value = stats.binomtest(correct_count, trial_count, 1 / 3, "greater").pvalue
    upper_bound = stats.binomtest(correct_count, trial_count, alternative="less").proportion_ci().high
    assert result.p_value == pytest.approx(expected_p_value, rel=1e-9, abs=1e-12)
    assert result.distinguisher_upper_bound == pytest.approx(max(0, 1.5 * upper_bound - 0.5), rel=1e-9, abs=1e-8)


@pytest.mark.parametrize(("trial_count", "expected"), [(6, 5), (12, 8), (24, 13), (36, 18)])
def test_triangle_critical_count_matches_standard_tables(trial_count, expected):
    assert run_triangle_test(0, trial_count).critical_count == expected


def test_triangle_sample_size_matches_standard_tables():
    assert compute_sample_size(0.5) == 16
