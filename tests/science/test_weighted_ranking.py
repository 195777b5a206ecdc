"""Ranking by a weighted score."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foodqc.ranking.evaluation import evaluate_ranking
from foodqc.ranking.schemas import SAMPLE_POOL, CriterionInput, Observation, ProductReference, RankingInputs
from foodqc.ranking.weighted import Criterion, compute_weighted_scores
from foodqc.ranking.weights import fit_weights


def test_weighted_scores_reproduce_the_order_in_the_pork_floss_paper(reference_directory):
    paper = (reference_directory / "papers/pork-floss.txt").read_text()
    table_lines = paper[paper.index("Sensory attributes\tBrand") :].splitlines()
    brands = table_lines[1].split()
    means = [[float(mean) for mean in re.findall(r"([\d.]+)\s*±", line)] for line in table_lines[2:11]]
    formula = next(line for line in paper.splitlines() if "text{fluffiness}" in line)
    signed_weights = [float(weight) for weight in re.findall(r"([-+][\d.]+)\\times", formula)]
    criteria = [
        Criterion(np.array(row)[:, None], "panel", direction="higher" if weight > 0 else "lower")
        for row, weight in zip(means, signed_weights, strict=True)
    ]
    order = np.argsort(-compute_weighted_scores(criteria, np.abs(signed_weights)).scores)
    assert [brands[index] for index in order] == ["TC", "YJJ", "DD", "HQ", "MZX", "SS", "LYW", "WSM"]


@pytest.mark.parametrize(("sample_count", "assessor_count"), [(3, 0), (0, 8), (6, 10)])
def test_weighted_scores_of_identical_products_keep_false_positive_rate(sample_count, assessor_count):
    rng = np.random.default_rng(0)
    has_winner = []
    has_difference = []
    for _ in range(150):
        criteria = [Criterion(rng.normal(size=(8, sample_count)), SAMPLE_POOL) for _ in range(2) if sample_count]
        criteria += [
            Criterion(
                rng.normal(size=(8, assessor_count)) + rng.normal(size=assessor_count), "panel", has_shared_units=True
            )
            for _ in range(2)
            if assessor_count
        ]
        weighted = compute_weighted_scores(criteria, np.ones(len(criteria)))
        has_winner.append(weighted.worst_ranks.min() == 1)
        has_difference.append(weighted.is_different.any())
    assert np.mean(has_winner) <= 0.02
    assert np.mean(has_difference) <= 0.1


@pytest.fixture
def values_with_winner():
    """4 products × 8 samples, of which the last product is 5 SD better."""
    return np.random.default_rng(0).normal(size=(4, 8)) + np.array([[0], [0], [0], [5]])


def test_weighted_scores_detect_a_true_winner(values_with_winner):
    weighted = compute_weighted_scores([Criterion(values_with_winner, SAMPLE_POOL)], np.ones(1))
    assert weighted.worst_ranks[3] == 1
    assert weighted.first_rank_probabilities[3] == 1


def test_weighted_score_margin_of_one_criterion_matches_t_interval(values_with_winner):
    weighted = compute_weighted_scores([Criterion(values_with_winner, SAMPLE_POOL)], np.ones(1))
    units_per_point = np.ptp(values_with_winner.mean(axis=1)) / 100
    expected = stats.sem(values_with_winner, axis=1) * stats.t.ppf(0.975, 7)
    assert weighted.margins * units_per_point == pytest.approx(expected, rel=0.06)


def test_weighted_scores_with_missing_cell_adjust_for_assessor_effects():
    values = np.array([[5.0, 5, 5], [4, 4, 4]]) + np.array([0, 0, 4])
    values[0, 2] = np.nan
    weighted = compute_weighted_scores([Criterion(values, "panel", has_shared_units=True)], np.ones(1))
    assert weighted.scores.tolist() == [100, 0]


def score_random_criteria(seed, unit_factor=1):
    """Score 5 products on two criteria, with the values and the target of the second multiplied by `unit_factor`."""
    rng = np.random.default_rng(seed)
    criteria = [
        Criterion(rng.normal(size=(5, 3)), SAMPLE_POOL),
        Criterion(unit_factor * rng.normal(size=(5, 3)), SAMPLE_POOL, direction="target", target=unit_factor * 0.2),
    ]
    return compute_weighted_scores(criteria, rng.uniform(0.1, 1, 2))


@given(st.integers(0, 999), st.floats(0.01, 1000))
def test_weighted_scores_do_not_depend_on_units(seed, unit_factor):
    assert score_random_criteria(seed, unit_factor).scores == pytest.approx(score_random_criteria(seed).scores)


@given(st.integers(0, 999))
def test_probabilities_and_contributions_sum_to_their_totals(seed):
    weighted = score_random_criteria(seed)
    assert weighted.first_rank_probabilities.sum() == pytest.approx(1)
    assert weighted.contributions.sum(axis=1) == pytest.approx(weighted.scores - weighted.scores.mean(), abs=1e-9)


def test_fit_weights_recovers_order_and_stays_non_negative():
    utilities = np.random.default_rng(0).random((30, 3))
    weights = fit_weights(utilities, utilities @ [3, 1, -1]).weights
    assert weights[0] > weights[1] > weights[2] >= 0
    assert weights.sum() == pytest.approx(1)


def test_fit_weights_outperforms_equal_weights():
    utilities = np.random.default_rng(0).random((30, 3))
    target = utilities @ [3, 1, -1]
    fit = fit_weights(utilities, target)
    assert fit.equal_weights_rho == pytest.approx(stats.spearmanr(utilities.mean(axis=1), target).statistic)
    assert fit.leave_one_out_rho > fit.equal_weights_rho


def create_criterion(label, weight, values_by_product_id):
    observations = [
        Observation(product_id=product_id, unit_id=product_id, unit_name="sample", value=value)
        for product_id, value in values_by_product_id.items()
    ]
    return CriterionInput(
        key=label,
        direction="higher",
        weight=weight,
        label=label,
        pool=SAMPLE_POOL,
        provenance="",
        url="",
        observations=observations,
    )


@pytest.fixture
def single_sample_result():
    """Products A, B and C with one sample each. C has no value for criterion y."""
    products = [ProductReference(id=product_id, name=name) for product_id, name in enumerate("ABC", start=1)]
    criteria = [create_criterion("x", 2, {1: 1, 2: 9, 3: 99}), create_criterion("y", 1, {1: 5, 2: 4})]
    return evaluate_ranking(RankingInputs(products=products, criteria=criteria, fit_to=None)).to_json_object()


def test_evaluate_ranking_with_single_samples_gives_no_interval_or_winner(single_sample_result):
    rows = [(row["name"], row["low"], row["chance_first"]) for row in single_sample_result["rows"]]
    assert rows == [("B", None, None), ("A", None, None)]
    assert single_sample_result["winner"] is None


def test_evaluate_ranking_with_missing_criterion_lists_product_as_incomplete(single_sample_result):
    assert single_sample_result["incomplete"] == [{"id": 3, "name": "C", "missing": ["y"]}]


def test_evaluate_ranking_reports_sensitivity_to_weights(single_sample_result):
    assert single_sample_result["decisive"] == [{"criterion": "x", "then_first": "A"}]
    assert 0.7 < single_sample_result["first_holds"] < 1
