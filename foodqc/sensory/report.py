"""A panel's full analysis as one record, for the command line and the API."""

import math
from itertools import combinations

import numpy as np
from pydantic import Field

from foodqc.schema import Schema
from foodqc.sensory.analysis import DEFAULT_ANOVA_MODEL, AttributeResult, analyze_panel, stack_raw_means
from foodqc.sensory.mixed import InteractionTest
from foodqc.sensory.performance import AssessorPerformance, compute_performances
from foodqc.sensory.scores import PanelScores
from foodqc.stats.intervals import SIGNIFICANCE_LEVEL
from foodqc.stats.pca import compute_pca
from foodqc.stats.post_hoc import DEFAULT_POST_HOC_TEST


class PairwiseComparison(Schema):
    """The post hoc test of two products. `difference` is the first one's mean minus the second one's."""

    products: list[str]
    difference: float = Field(alias="diff")
    p_value: float = Field(alias="p")


class AttributeReport(Schema):
    """The analysis of one attribute. Dictionaries are keyed by name, and omit products without scores."""

    model: str
    f_statistic: float | None = Field(alias="F")
    p_value: float | None = Field(alias="p")
    df_product: int
    df_error: int | float
    """Fractional only with Satterthwaite's approximation."""
    means: dict[str, float]
    raw_means: dict[str, float]
    standard_deviations: dict[str, float | None] = Field(alias="sd")
    standard_errors: dict[str, float | None] = Field(alias="se")
    score_counts: dict[str, int] = Field(alias="n")
    letters: dict[str, str]
    pairs: list[PairwiseComparison]
    interaction: InteractionTest | None
    assessors: dict[str, AssessorPerformance]


class PcaReport(Schema):
    """A PCA of the product means. `scores` (by product) and `loadings` (by attribute) cover the first two components."""

    eigenvalues: list[float]
    explained_percent: list[float]
    scores: dict[str, list[float]]
    loadings: dict[str, list[float]]


class PanelReport(Schema):
    """The analysis of all attributes. `pca` is empty with fewer than two products or two attributes."""

    model: str
    post_hoc_test: str = Field(alias="test")
    alpha: float
    attributes: dict[str, AttributeReport]
    pca: dict[str, PcaReport]


def _build_attribute_report(scores: PanelScores, attribute_index: int, result: AttributeResult) -> AttributeReport:
    anova = result.anova
    scored_products = {name: index for index, name in enumerate(scores.products.names) if result.score_counts[index]}

    def key_by_product(values: np.ndarray) -> dict[str, float]:
        return {name: float(values[index]) for name, index in scored_products.items()}

    def replace_nan(values: dict[str, float]) -> dict[str, float | None]:
        return {name: None if math.isnan(value) else value for name, value in values.items()}

    means = key_by_product(anova.means)
    p_values = result.pairwise_p_values.tolist()
    pairs = [
        PairwiseComparison(
            products=[first, second],
            difference=means[first] - means[second],
            p_value=p_values[scored_products[first]][scored_products[second]],
        )
        for first, second in combinations(scored_products, 2)
        if anova.f_statistic is not None
    ]
    return AttributeReport(
        model=result.model,
        f_statistic=anova.f_statistic,
        p_value=anova.p_value,
        df_product=anova.df_effect,
        df_error=anova.df_error,
        means=means,
        raw_means=key_by_product(result.raw_means),
        standard_deviations=replace_nan(key_by_product(result.standard_deviations)),
        standard_errors=replace_nan(key_by_product(result.standard_errors)),
        score_counts={name: int(result.score_counts[index]) for name, index in scored_products.items()},
        letters={name: result.letters[index] for name, index in scored_products.items()},
        pairs=pairs,
        interaction=result.interaction,
        assessors=dict(zip(scores.assessors.names, compute_performances(scores, attribute_index), strict=True)),
    )


def _build_pca_report(scores: PanelScores, means: np.ndarray, standardize: bool) -> PcaReport:
    components = compute_pca(means, standardize)
    return PcaReport(
        eigenvalues=components.eigenvalues.tolist(),
        explained_percent=components.explained_pct.tolist(),
        scores=dict(zip(scores.products.names, components.scores[:, :2].tolist(), strict=True)),
        loadings=dict(zip(scores.attributes, components.loadings[:, :2].tolist(), strict=True)),
    )


def build_panel_report(
    scores: PanelScores, model: str = DEFAULT_ANOVA_MODEL, post_hoc_test: str = DEFAULT_POST_HOC_TEST
) -> PanelReport:
    """Run the ANOVA, post hoc tests, assessor statistics and PCA. The parameters are those of `analyze_panel`."""
    results = analyze_panel(scores, model, post_hoc_test)
    attributes = {result.name: _build_attribute_report(scores, index, result) for index, result in enumerate(results)}
    means = stack_raw_means(results)
    pca = {}
    if min(means.shape) > 1:
        pca["unscaled"] = _build_pca_report(scores, means, standardize=False)
        pca["scaled"] = _build_pca_report(scores, means, standardize=True)
    return PanelReport(
        model=model, post_hoc_test=post_hoc_test, alpha=SIGNIFICANCE_LEVEL, attributes=attributes, pca=pca
    )
