"""Charts of rankings, for pages and reports."""

import numpy as np

from foodqc.ranking.agreement import RankingAgreement
from webapp.core.charts import ChartPoint, HeatmapChart, IntervalChart, IntervalRow, PointSeries, ScatterChart
from webapp.metrics.sources import MetricSource
from webapp.rankings.models import Ranking
from webapp.rankings.selectors.editions import Edition
from webapp.rankings.selectors.single_source import SourceRanking
from webapp.studies.models import Direction, Study

_MAX_POINTS_PER_PRODUCT = 500
_MAX_POINTS_PER_CHART = 5000


def build_source_chart(
    study: Study, source_ranking: SourceRanking, source: MetricSource, direction: str
) -> IntervalChart:
    """Chart each product's mean and 95% interval, with a point for each sample up to a limit."""
    # Appending the id to one URL avoids thousands of calls to `reverse`.
    images_url = study.get_url("images")
    rows = []
    for rank in source_ranking.ranks:
        max_points = min(_MAX_POINTS_PER_PRODUCT, _MAX_POINTS_PER_CHART // len(source_ranking.ranks))
        points = [
            ChartPoint(
                x=sample.value,
                label=sample.name,
                url=f"{images_url}{sample.image_id}/" if sample.image_id else None,
                is_image=bool(sample.image_id),
            )
            for sample in source_ranking.samples[rank.product][:max_points]
        ]
        rows.append(
            IntervalRow(
                label=rank.product.name, mean=rank.mean, low=rank.low, high=rank.high, note=rank.letters, points=points
            )
        )
    return IntervalChart(
        x_label=source.heading, rows=rows, target=source.target if direction == Direction.TARGET else None
    )


def build_score_chart(edition: Edition) -> IntervalChart:
    """Chart each product's weighted score and its 95% interval."""
    rows = [
        IntervalRow(
            label=product.name,
            mean=product.score,
            low=product.low,
            high=product.high,
            url=edition.get_url("ranking-products", a=product.id),
        )
        for product in edition.result.products
    ]
    return IntervalChart(x_label="Score (0 is worst on every criterion, 100 is best on every one)", rows=rows)


def build_contribution_chart(edition: Edition) -> HeatmapChart:
    """Chart criteria × products contributions, on a colour scale that is symmetric about zero."""
    result = edition.result
    contributions = np.array([product.contributions for product in result.products]).T
    limit = float(np.abs(contributions).max()) or 1
    return HeatmapChart(
        columns=[product.name for product in result.products],
        rows=[criterion.label for criterion in result.criteria],
        values=contributions.tolist(),
        low=-limit,
        high=limit,
    )


def build_agreement_chart(first: Ranking, second: Ranking, agreement: RankingAgreement) -> ScatterChart:
    """Plot each product's score in `second` against its score in `first`."""
    images_url = first.study.get_url("images")
    points = [
        ChartPoint(x=in_first.score, y=in_second.score, label=in_first.name, url=f"{images_url}?product={in_first.id}")
        for in_first, in_second in agreement.pairs
    ]
    series = [PointSeries(name="", points=points)]
    return ScatterChart(x_label=first.name, y_label=second.name, series=series, show_point_labels=True)
