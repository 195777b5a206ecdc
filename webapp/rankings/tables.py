"""Tables of rankings, for pages and reports."""

from collections.abc import Sequence
from urllib.parse import urlencode

import numpy as np

from foodqc.ranking.schemas import CriterionInput, CriterionSummary, IncompleteProduct, RankedProduct, SampleObservation
from foodqc.stats.correlation import compute_pearson_r
from webapp.core.formatting import format_number, format_percent
from webapp.core.tables import Cell, Table, TableRow, build_p_value_cell
from webapp.metrics.selectors import get_metric_sources
from webapp.panels.tables import build_mean_cell, describe_letters
from webapp.rankings.selectors.editions import Edition
from webapp.rankings.selectors.samples import get_product_samples
from webapp.rankings.selectors.single_source import SourceRanking, rank_by_source
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Direction, Study

_MIN_NOTABLE_CONTRIBUTION = 0.5
"""The score points that a criterion must add or remove to be listed as a strength or a weakness."""
_MAX_NOTABLE_CRITERIA = 2


def _format_ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def format_rank_range(best_rank: int, worst_rank: int) -> str:
    """Return "2nd to 3rd", or "2nd" if the two ranks are equal."""
    if best_rank == worst_rank:
        return _format_ordinal(best_rank)
    return f"{_format_ordinal(best_rank)} to {_format_ordinal(worst_rank)}"


def build_source_ranking_table(study: Study, source_ranking: SourceRanking) -> Table:
    """Return the products in order by one metric."""
    rows: list[TableRow] = [
        [
            position,
            Cell(rank.product.name, f"{study.get_url('images')}?product={rank.product.pk}"),
            rank.mean,
            rank.standard_error,
            rank.low,
            rank.high,
            rank.sample_count,
            rank.letters,
            format_rank_range(rank.best_rank, rank.worst_rank),
        ]
        for position, rank in enumerate(source_ranking.ranks, start=1)
    ]
    columns = ["Rank", "Product", "Mean", "SE", "95% from", "95% to", "Samples", "Letters", "Possible rank"]
    return Table("ranking", columns, rows)


@cache_per_study
def build_measures_table(study: Study, post_hoc_test: str) -> Table:
    """Return metrics × products, with each metric's one-way ANOVA. Metrics without data are omitted."""
    products = list(study.products.all())
    rows: list[TableRow] = []
    for source in get_metric_sources(study).values():
        source_ranking = rank_by_source(study, source, source.direction, post_hoc_test)
        anova = source_ranking.anova
        if anova is None:
            continue
        cells = {
            rank.product: build_mean_cell(
                rank.mean, rank.standard_error, "" if anova.f_statistic is None else rank.letters
            )
            for rank in source_ranking.ranks
        }
        url = f"{study.get_url('by-one')}?{urlencode({'by': source.key, 'test': post_hoc_test})}"
        rows.append(
            [Cell(source.heading, url), anova.f_statistic, build_p_value_cell(anova.p_value), *map(cells.get, products)]
        )
    note = f"Mean ± SE over samples, and one-way ANOVA. {describe_letters(post_hoc_test)}"
    return Table("measures", ["Measure", "F", "p", *map(str, products)], rows, note)


@cache_per_study
def build_correlations_table(study: Study) -> Table:
    """Return Pearson's r between each pair of metrics, over the samples that have a product."""
    sample_ids = list(get_product_samples(study))
    vectors = {}
    for source in get_metric_sources(study).values():
        if values := source.load_values():
            vectors[source.label] = np.array([values[pk].value if pk in values else np.nan for pk in sample_ids])
    rows: list[TableRow] = [
        [label, *(compute_pearson_r(vector, other) for other in vectors.values())] for label, vector in vectors.items()
    ]
    return Table("correlations", ["Measure", *vectors], rows, "Pearson's r, over the samples that have both.")


def _format_direction(criterion: CriterionSummary) -> str:
    if criterion.direction == Direction.TARGET:
        return f"Near {format_number(criterion.target)}"
    return criterion.direction.capitalize()


def _build_notable_criteria_cell(product: RankedProduct, criteria: Sequence[CriterionSummary], sign: int) -> Cell:
    """List the criteria that raise (`sign` = 1) or lower (`sign` = −1) the product's score the most."""
    points = [sign * contribution for contribution in product.contributions]
    indices = sorted(range(len(criteria)), key=lambda index: -points[index])[:_MAX_NOTABLE_CRITERIA]
    labels = [criteria[index].label for index in indices if points[index] >= _MIN_NOTABLE_CONTRIBUTION]
    return Cell(", ".join(labels) or None, wrap=True)


def _build_ranked_row(edition: Edition, product: RankedProduct) -> TableRow:
    interval = None if product.low is None else f"{product.low:.0f} to {product.high:.0f}".replace("-", "−")
    return [
        product.rank,
        Cell(product.name, edition.get_url("ranking-products", a=product.id)),
        Cell(product.score, text=f"{product.score:.0f}"),
        interval,
        format_rank_range(product.best_rank, product.worst_rank),
        Cell(product.first_rank_probability, text=format_percent(product.first_rank_probability)),
        _build_notable_criteria_cell(product, edition.result.criteria, sign=1),
        _build_notable_criteria_cell(product, edition.result.criteria, sign=-1),
        format_rank_range(*product.perturbed_rank_range),
    ]


def _build_incomplete_row(product: IncompleteProduct) -> TableRow:
    status = Cell("Incomplete", badge_colour="orange")
    weaknesses = Cell(f"No data for {', '.join(product.missing_criteria)}", wrap=True)
    return [None, product.name, status, None, None, None, None, weaknesses, None]


def build_order_table(edition: Edition) -> Table:
    """Return the ranked products, followed by those that lack data for a criterion."""
    columns = [
        "Rank",
        "Product",
        "Score",
        "95% interval",
        "Possible rank",
        "Probability of 1st",
        "Strengths",
        "Weaknesses",
        "Rank with other weights",
    ]
    rows = [_build_ranked_row(edition, product) for product in edition.result.products]
    rows += map(_build_incomplete_row, edition.result.incomplete_products)
    note = (
        "Products whose possible ranks overlap may be tied. Intervals and probabilities come from resampling samples "
        "and assessors, with the weights held fixed."
    )
    return Table("ranking", columns, rows, note)


def _build_criterion_mean_cell(edition: Edition, criterion_index: int, product: RankedProduct) -> Cell:
    url = edition.get_url("ranking-source", criterion=criterion_index, product=product.id)
    return Cell(product.means[criterion_index], url)


def build_criteria_table(edition: Edition, note: str = "") -> Table:
    """Return criteria × products. Each mean links to its observations, and the last column is the provenance."""
    products = edition.result.products
    rows: list[TableRow] = [
        [
            Cell(criterion.label, criterion.url),
            _format_direction(criterion),
            Cell(criterion.weight, text=format_percent(criterion.weight)),
            *(_build_criterion_mean_cell(edition, index, product) for product in products),
            criterion.provenance,
        ]
        for index, criterion in enumerate(edition.result.criteria)
    ]
    return Table(
        "criteria", ["Criterion", "Direction", "Weight", *(product.name for product in products), "Source"], rows, note
    )


def build_observations_table(study: Study, criterion: CriterionInput, product_id: int) -> Table:
    """Return the samples or assessors behind one product's mean on `criterion`."""
    rows: list[TableRow] = []
    for observation in criterion.observations:
        if observation.product_id == product_id:
            url = criterion.url
            if isinstance(observation, SampleObservation) and observation.image_id:
                url = study.get_url("image", observation.image_id)
            rows.append([Cell(observation.unit_name, url), observation.value])
    return Table("source", ["Sample" if criterion.has_sample_units else "Assessor", "Mean value"], rows)


def build_product_comparison_table(edition: Edition, first: RankedProduct, second: RankedProduct) -> Table:
    """Return both products' means on each criterion, and the score points that `first` gains over `second`."""
    rows: list[TableRow] = [
        [
            criterion.label,
            _format_direction(criterion),
            _build_criterion_mean_cell(edition, index, first),
            _build_criterion_mean_cell(edition, index, second),
            first.contributions[index] - second.contributions[index],
        ]
        for index, criterion in enumerate(edition.result.criteria)
    ]
    return Table("comparison", ["Criterion", "Direction", first.name, second.name, f"Points for {first.name}"], rows)


def build_ranking_comparison_table(editions: Sequence[Edition]) -> Table:
    """Return each product's rank and score in each of `editions`. The cells are empty where it is not ranked."""
    columns = ["Product"]
    names: dict[int, str] = {}
    for edition in editions:
        columns += [f"{edition.ranking}: rank", f"{edition.ranking}: score"]
        for product in edition.result.products:
            names.setdefault(product.id, product.name)
    rows = []
    for product_id, name in names.items():
        row: list[str | float | None] = [name]
        for edition in editions:
            ranked_product = edition.result.find_product(product_id)
            row += [ranked_product.rank, ranked_product.score] if ranked_product else [None, None]
        rows.append(row)
    return Table("side-by-side", columns, rows)
