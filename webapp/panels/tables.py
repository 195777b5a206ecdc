"""Tables of a descriptive panel's results."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from foodqc.sensory.analysis import ANOVA_MODELS, AttributeResult
from foodqc.sensory.scores import PanelScores
from foodqc.stats.post_hoc import POST_HOC_TESTS
from webapp.core.formatting import format_number
from webapp.core.tables import Cell, Table, TableRow, build_p_value_cell, to_optional_float
from webapp.panels.models import Panel
from webapp.panels.selectors.responses import PanelData


def build_mean_cell(mean: float | None, standard_error: float | None, letters: str) -> Cell:
    """Format "mean ± SE letters". The SE is omitted if it is None or NaN, and the cell is empty if the mean is."""
    if to_optional_float(mean) is None:
        return Cell(None)
    text = format_number(mean)
    if to_optional_float(standard_error) is not None:
        text += f" ± {format_number(standard_error, 2)}"
    return Cell(f"{text} {letters}".strip())


def describe_letters(post_hoc_test: str) -> str:
    """Return the footnote that explains the letters of `post_hoc_test`."""
    return f"Products that share a letter do not differ by {POST_HOC_TESTS[post_hoc_test]} at 5%."


def _generate_score_rows(scores: PanelScores, values: np.ndarray) -> Iterator[TableRow]:
    """Yield each serving's assessor, product and replicate, followed by its row of `values`."""
    labels = zip(scores.assessors.labels, scores.products.labels, scores.replicates.labels, strict=True)
    for row_labels, row_values in zip(labels, values, strict=True):
        yield [*row_labels, *map(to_optional_float, row_values)]


def build_scores_table(scores: PanelScores) -> Table:
    """Return all scores in the wide layout that can be imported. The rows are generated only if it is downloaded."""
    return Table(
        "scores", ["assessor", "product", "replicate", *scores.attributes], _generate_score_rows(scores, scores.values)
    )


def build_attribute_scores_table(scores: PanelScores, attribute_index: int) -> Table:
    """Return the individual scores of one attribute."""
    rows = list(_generate_score_rows(scores, scores.values[:, [attribute_index]]))
    return Table("scores", ["Assessor", "Product", "Replicate", "Score"], rows)


def _describe_analysis(scores: PanelScores, results: Sequence[AttributeResult], model: str, post_hoc_test: str) -> str:
    sentences = ["Mean ± SE.", f"{ANOVA_MODELS[model]}.", describe_letters(post_hoc_test)]
    if any(np.ptp(result.score_counts) for result in results) or np.isnan(scores.cell_means).any():
        if model == "oneway":
            sentences.append("Some scores are missing.")
        else:
            sentences.append(
                "Some scores are missing, so these are least-squares means, adjusted for assessor effects."
            )
    if any(result.model != model for result in results):
        sentences.append("The error term omits sessions where scores are missing or there is one replicate.")
    return " ".join(sentences)


def build_means_table(
    panel: Panel, data: PanelData, results: Sequence[AttributeResult], model: str, post_hoc_test: str
) -> Table:
    """Return attributes × products, with each attribute's F test and a link to its page."""
    rows: list[TableRow] = []
    for result, descriptor in zip(results, data.descriptors, strict=True):
        url = f"{panel.study.get_url('panel-attribute', panel.pk, descriptor.pk)}?model={model}&test={post_hoc_test}"
        mean_cells = map(build_mean_cell, result.anova.means, result.standard_errors, result.letters, strict=True)
        rows.append(
            [Cell(result.name, url), result.anova.f_statistic, build_p_value_cell(result.anova.p_value), *mean_cells]
        )
    note = _describe_analysis(data.scores, results, model, post_hoc_test)
    return Table("means", ["Attribute", "F", "p", *data.scores.products.names], rows, note)


def build_product_statistics_table(product_names: Sequence[str], result: AttributeResult) -> Table:
    """Return each product's descriptive statistics on one attribute, highest mean first."""
    statistics = (
        result.anova.means,
        result.raw_means,
        result.standard_deviations,
        result.standard_errors,
        result.score_counts,
    )
    rows: list[TableRow] = [
        [product_names[index], *(to_optional_float(values[index]) for values in statistics), result.letters[index]]
        for index in result.descending_product_indices
    ]
    return Table("means", ["Product", "Mean", "Unadjusted mean", "SD", "SE", "Scores", "Letters"], rows)


def build_pairs_table(product_names: Sequence[str], result: AttributeResult, post_hoc_test: str) -> Table:
    """Return the pairwise comparisons on one attribute. There are no rows if its ANOVA has no F statistic."""
    rows: list[TableRow] = []
    if result.anova.f_statistic is not None:
        for higher, lower in combinations(result.descending_product_indices, 2):
            difference = float(result.anova.means[higher] - result.anova.means[lower])
            p_value_cell = build_p_value_cell(result.pairwise_p_values[higher, lower])
            rows.append([product_names[higher], product_names[lower], difference, p_value_cell])
    return Table("pairs", ["Product", "Compared with", "Difference", "p"], rows, POST_HOC_TESTS[post_hoc_test])
