"""Descriptive panel statistics, compared with R, SciPy and known answers."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foodqc.errors import FoodQCError
from foodqc.formats.panel_sheets import read_panel_sheet
from foodqc.formats.table_reader import read_table
from foodqc.io.files import File
from foodqc.sensory.analysis import analyze_panel
from foodqc.sensory.maps import compute_eggshell, compute_manhattan, compute_tucker1
from foodqc.sensory.mixed import run_mixed_anova
from foodqc.sensory.performance import PerformanceIssue, PerformanceThresholds, evaluate_assessors
from foodqc.sensory.report import build_panel_report
from foodqc.sensory.scores import Factor, PanelScores

DATASETS = [
    "beef",
    "biscuits-missing",
    "bread",
    "cheese",
    "chocolates",
    "ham",
    "perfumes",
    "tvbo",
    "wine",
    "wine-missing",
]


def create_scores(array):
    """Convert assessors × products × replicates × attributes to `PanelScores`."""
    factors = (Factor.from_labels(map(str, grid.ravel())) for grid in np.indices(array.shape[:3]))
    attribute_count = array.shape[3]
    return PanelScores(*factors, [f"x{index}" for index in range(attribute_count)], array.reshape(-1, attribute_count))


def approx_nested(expected, abs=1e-12):
    """Like `pytest.approx` with a relative tolerance of 1e-9, for dictionaries that also hold None and strings."""
    if isinstance(expected, dict):
        return {key: approx_nested(value, abs) for key, value in expected.items()}
    if expected is None or isinstance(expected, str):
        return expected
    return pytest.approx(expected, rel=1e-9, abs=abs)


@pytest.fixture(scope="module", params=DATASETS)
def dataset_directory(request, reference_directory):
    return reference_directory / "sensory" / request.param


@pytest.fixture(scope="module")
def dataset_scores(dataset_directory):
    return read_panel_sheet(read_table(File.from_disk(dataset_directory / "data.csv"))).scores


@pytest.fixture(scope="module")
def r_results(dataset_directory):
    return json.loads((dataset_directory / "expected.json").read_text())


@pytest.fixture(scope="module")
def default_report(dataset_scores):
    return build_panel_report(dataset_scores).to_json_object()


@pytest.mark.parametrize("model", ["mixed", "oneway"])
def test_anova_matches_r(dataset_scores, r_results, model):
    attributes = build_panel_report(dataset_scores, model).to_json_object()["attributes"]
    for name, r_attribute in r_results["attributes"].items():
        actual = attributes[name]
        expected = r_attribute[model]
        raw_means = {product: statistics["mean"] for product, statistics in r_attribute["products"].items()}
        assert (actual["F"], actual["p"]) == approx_nested((expected["F"], expected["p"])), name
        assert actual["means"] == approx_nested(expected.get("ls_means") or raw_means), name


def list_shared_letter_flags(letters, pairs):
    return [bool(set(letters[first]) & set(letters[second])) for first, second in pairs]


@pytest.mark.parametrize("model", ["mixed", "oneway"])
@pytest.mark.parametrize(
    ("post_hoc_test", "r_column"), [("tukey", "p_tukey"), ("lsd", "p_lsd"), ("duncan", "p_duncan_stepdown")]
)
def test_post_hoc_test_matches_r(dataset_scores, r_results, model, post_hoc_test, r_column):
    attributes = build_panel_report(dataset_scores, model, post_hoc_test).to_json_object()["attributes"]
    pairs = r_results["pairs"]
    for name, r_attribute in r_results["attributes"].items():
        actual = attributes[name]
        expected = r_attribute[model]
        if post_hoc_test == "duncan" and (r_attribute["tied_means"] or not expected["letters"].get("duncan")):
            continue  # R's result depends on the order of tied means, and R gives none with empty cells.
        p_values = {frozenset(pair["products"]): pair["p"] for pair in actual["pairs"]}
        assert [p_values[frozenset(pair)] for pair in pairs] == approx_nested(expected["pairs"][r_column], abs=1e-6), (
            name
        )
        expected_flags = list_shared_letter_flags(expected["letters"][post_hoc_test]["groups"], pairs)
        assert list_shared_letter_flags(actual["letters"], pairs) == expected_flags, name


def test_standard_errors_match_r(default_report, r_results):
    for name, r_attribute in r_results["attributes"].items():
        expected = {product: statistics["se"] for product, statistics in r_attribute["products"].items()}
        assert default_report["attributes"][name]["se"] == approx_nested(expected), name


def test_interaction_matches_r(default_report, r_results):
    for name, r_attribute in r_results["attributes"].items():
        interaction = default_report["attributes"][name]["interaction"] or {}
        assert interaction.get("F") == approx_nested((r_attribute["twoway"] or {}).get("F_interaction")), name


def test_assessor_performance_matches_r(default_report, r_results):
    for name, r_attribute in r_results["attributes"].items():
        for assessor, expected in r_attribute["assessors"].items():
            actual = default_report["attributes"][name]["assessors"][assessor]
            assert actual == approx_nested({key: expected[key] for key in actual}), (name, assessor)


def test_pca_matches_r_up_to_sign(default_report, r_results):
    for scaling, r_pca in (r_results["pca"] or {}).items():
        pca = default_report["pca"][scaling]
        assert pca["eigenvalues"][: len(r_pca["eigenvalues"])] == approx_nested(r_pca["eigenvalues"])
        for matrix_name in ("scores", "loadings"):
            actual = np.array(list(pca[matrix_name].values()))
            expected = np.array([r_pca[f"{matrix_name}_pc1_pc2"][key] for key in pca[matrix_name]])
            assert actual * np.sign((actual * expected).sum(axis=0)) == approx_nested(expected)


def compute_residual_sum_of_squares(design_matrix, values):
    coefficients = np.linalg.lstsq(design_matrix, values)[0]
    return ((values - design_matrix @ coefficients) ** 2).sum()


@given(st.integers(0, 9999), st.floats(0, 0.25))
def test_mixed_anova_with_empty_cells_equals_least_squares(seed, missing_fraction):
    rng = np.random.default_rng(seed)
    cell_means = rng.normal(size=(4, 7))
    cell_means[:, 2:][rng.random((4, 5)) < missing_fraction] = np.nan
    products, assessors = np.nonzero(~np.isnan(cell_means))
    values = cell_means[products, assessors]
    reduced_design = np.eye(7)[assessors]
    full_design = np.hstack([reduced_design, np.eye(4)[products]])
    reduced_error = compute_residual_sum_of_squares(reduced_design, values)
    full_error = compute_residual_sum_of_squares(full_design, values)
    df_error = len(values) - np.linalg.matrix_rank(full_design)
    assert run_mixed_anova(cell_means).f_statistic == approx_nested(
        (reduced_error - full_error) / 3 / (full_error / df_error)
    )


def test_mixed_anova_of_two_products_equals_paired_t_test():
    array = np.random.default_rng(0).normal(size=(9, 2, 3, 1))
    (result,) = analyze_panel(create_scores(array))
    expected = approx_nested(stats.ttest_rel(*array.mean(axis=(2, 3)).T).pvalue, abs=1e-7)
    assert result.anova.p_value == expected
    assert result.pairwise_p_values[0, 1] == expected


def test_sessions_model_with_batch_effects_keeps_false_positive_rate():
    rng = np.random.default_rng(0)
    scores = create_scores(rng.normal(size=(10, 5, 3, 300)) + rng.normal(size=(1, 5, 3, 300)))
    false_positive_rates = {
        model: np.mean([result.is_significant for result in analyze_panel(scores, model)])
        for model in ("mixed", "sessions")
    }
    assert false_positive_rates["mixed"] > 0.7
    assert false_positive_rates["sessions"] == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize(
    "array",
    [np.ones((3, 3, 2, 2)), np.arange(4.0).reshape(1, 4, 1, 1), np.arange(4.0).reshape(4, 1, 1, 1)],
    ids=["constant", "one assessor", "one product"],
)
def test_report_of_untestable_data_has_no_f_and_is_valid_json(array):
    report = json.loads(json.dumps(build_panel_report(create_scores(array)).to_json_object(), allow_nan=False))
    assert report["attributes"]["x0"]["F"] is None
    assert not any(report["attributes"]["x0"]["letters"].values())


@pytest.fixture(scope="module")
def faulty_panel_scores():
    """Of 8 assessors, 0 reverses the scale, 1 is constant and 2 is noisy. Products differ on attribute 0 only."""
    rng = np.random.default_rng(1)
    array = np.arange(6.0)[None, :, None, None] * [1, 0] + rng.normal(0, 0.4, (8, 6, 3, 2))
    array[0] = 5 - array[0]
    array[1] = 3
    array[2] += rng.normal(0, 1.2, (6, 3, 2))
    array[..., 1] -= array[..., 1].mean(axis=(0, 2), keepdims=True)
    return create_scores(array)


def test_evaluate_assessors_reports_exactly_the_simulated_issues(faulty_panel_scores):
    issues = evaluate_assessors(faulty_panel_scores, PerformanceThresholds()).issues[0]
    assert issues[:3] == [
        [PerformanceIssue.REVERSED_SCALE],
        [PerformanceIssue.CONSTANT_SCORES],
        [PerformanceIssue.POOR_REPEATABILITY],
    ]
    assert issues[3:] == [[]] * 5


def test_evaluate_assessors_without_product_effect_reports_no_issue(faulty_panel_scores):
    assert not any(evaluate_assessors(faulty_panel_scores, PerformanceThresholds()).issues[1])


def test_assessor_summary_covers_only_significant_attributes(faulty_panel_scores):
    summary = evaluate_assessors(faulty_panel_scores, PerformanceThresholds()).summarize_assessor(0)
    assert (summary.significant_count, summary.tested_count, summary.discriminated_count) == (1, 1, 1)
    assert summary.attributes_by_issue == {PerformanceIssue.REVERSED_SCALE: ["x0"]}


def test_tucker1_separates_reversed_and_constant_assessors(faulty_panel_scores):
    first_component = compute_tucker1(faulty_panel_scores).correlations[0, :, 0]
    assert first_component[0] * first_component[3] < -0.9
    assert first_component[1] == 0


def test_eggshell_of_agreeing_assessor_is_the_deepest_curve(faulty_panel_scores):
    curves = compute_eggshell(faulty_panel_scores.cell_means[0]).curves
    assert curves[:, 3].tolist() == [-2.5, -4, -4.5, -4, -2.5, 0]


def test_manhattan_with_all_components_explains_all_variance(faulty_panel_scores):
    assert compute_manhattan(faulty_panel_scores, 0)[3, -1] == approx_nested(1)


@pytest.mark.parametrize("options", [{"model": "one-way"}, {"post_hoc_test": "Tukey"}])
def test_report_with_unknown_option_names_parameter_and_value(options):
    sheet = File.from_bytes("panel.csv", b"assessor,product,salt\n1,a,3\n1,b,4\n2,a,2\n2,b,5")
    ((parameter, value),) = options.items()
    with pytest.raises(FoodQCError, match=f"`{parameter}` must be one of .* got “{value}”"):
        build_panel_report(read_panel_sheet(read_table(sheet)).scores, **options)
