"""The analysis of a descriptive panel, one attribute at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foodqc.errors import validate_choice
from foodqc.sensory.mixed import InteractionTest, add_session_variance, run_interaction_test, run_mixed_anova
from foodqc.sensory.scores import PanelScores
from foodqc.stats.anova import AnovaResult, compute_group_means, run_one_way_anova
from foodqc.stats.intervals import SIGNIFICANCE_LEVEL
from foodqc.stats.letters import assign_letters
from foodqc.stats.post_hoc import DEFAULT_POST_HOC_TEST, compute_pairwise_p_values

ANOVA_MODELS = {
    "mixed": "Products against the assessor × product interaction",
    "sessions": "Products against the assessor and session interactions",
    "oneway": "One-way ANOVA, ignoring assessors",
}
DEFAULT_ANOVA_MODEL = "mixed"


@dataclass(frozen=True)
class AttributeResult:
    """The comparison of products on one attribute. Arrays and lists are indexed by product."""

    name: str
    model: str
    """The key in `ANOVA_MODELS` that was applied: `mixed` replaces `sessions` if the data are unbalanced."""
    anova: AnovaResult
    score_counts: np.ndarray
    raw_means: np.ndarray
    standard_deviations: np.ndarray
    """Like `raw_means`, computed over the individual scores."""
    pairwise_p_values: np.ndarray
    """Products × products."""
    letters: list[str]
    interaction: InteractionTest | None

    @property
    def standard_errors(self) -> np.ndarray:
        return self.standard_deviations / np.sqrt(np.maximum(self.score_counts, 1))

    @property
    def descending_product_indices(self) -> list[int]:
        """The products that have scores, highest mean first."""
        return [int(index) for index in np.argsort(-self.anova.means) if self.score_counts[index]]

    @property
    def is_significant(self) -> bool:
        return self.anova.p_value is not None and self.anova.p_value < SIGNIFICANCE_LEVEL


def analyze_attribute(scores: PanelScores, attribute_index: int, model: str, post_hoc_test: str) -> AttributeResult:
    """Compare the products on one attribute. `model` and `post_hoc_test` are as for `analyze_panel`."""
    validate_choice("model", model, ANOVA_MODELS)
    observations = scores.get_observations(attribute_index)
    cell_means = scores.cell_means[attribute_index]
    products = observations.product_indices
    product_count = len(scores.products.names)

    score_counts = np.bincount(products, minlength=product_count)
    raw_means = compute_group_means(products, observations.values, product_count)
    sums_of_squares = np.bincount(products, (observations.values - raw_means[products]) ** 2, product_count)

    if model == "oneway":
        anova = run_one_way_anova(products, observations.values, product_count)
    else:
        anova = run_mixed_anova(cell_means)
    if model == "sessions":
        if anova_with_sessions := add_session_variance(anova, observations):
            anova = anova_with_sessions
        else:
            model = "mixed"

    p_values = compute_pairwise_p_values(anova, post_hoc_test)
    letters = [""] * product_count
    if anova.f_statistic is not None:
        letters = assign_letters(anova.means, p_values < SIGNIFICANCE_LEVEL)
    return AttributeResult(
        name=scores.attributes[attribute_index],
        model=model,
        anova=anova,
        score_counts=score_counts,
        raw_means=raw_means,
        standard_deviations=np.sqrt(sums_of_squares / np.where(score_counts > 1, score_counts - 1, np.nan)),
        pairwise_p_values=p_values,
        letters=letters,
        interaction=run_interaction_test(observations, cell_means),
    )


def analyze_panel(
    scores: PanelScores, model: str = DEFAULT_ANOVA_MODEL, post_hoc_test: str = DEFAULT_POST_HOC_TEST
) -> list[AttributeResult]:
    """Compare the products on each attribute, with a `model` in `ANOVA_MODELS` and a test in `POST_HOC_TESTS`."""
    return [analyze_attribute(scores, index, model, post_hoc_test) for index in range(len(scores.attributes))]


def stack_raw_means(results: Sequence[AttributeResult]) -> np.ndarray:
    """Return the products × attributes table of unadjusted means; NaN where a product has no score."""
    return np.stack([result.raw_means for result in results], axis=1)
