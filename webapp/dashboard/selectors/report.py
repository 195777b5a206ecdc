"""Assembles the content of a study's report. `foodqc.reports` lays it out."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from django.utils import timezone

from foodqc.errors import FoodQCError
from foodqc.quality.specification import Verdict
from foodqc.reports.content import Block, CaptionedImage, Gallery, Heading
from webapp.accounts.models import User
from webapp.core.formatting import format_count
from webapp.dashboard.report_blocks import convert_interval_chart, convert_table, convert_timeline_chart
from webapp.metrics.selectors import get_metric_sources
from webapp.quality.charts import build_control_chart
from webapp.quality.selectors.alerts import list_alerts
from webapp.quality.selectors.limits import (
    count_samples_by_verdict,
    evaluate_limits,
    get_applicable_limit,
    get_limits_by_metric,
)
from webapp.quality.selectors.lots import get_quality_sources, get_series_by_product
from webapp.quality.tables import build_verdict_table
from webapp.rankings.charts import build_score_chart, build_source_chart
from webapp.rankings.selectors.editions import get_latest_edition
from webapp.rankings.selectors.single_source import rank_by_source
from webapp.rankings.tables import build_criteria_table, build_measures_table, build_order_table
from webapp.registry.model_card import build_card_sections
from webapp.registry.selectors.versions import list_active_versions
from webapp.studies.models import Study
from webapp.studies.renditions import get_thumbnail

_ORDER_COLUMNS = slice(6)
"""The rank, product, score and their uncertainty."""
_CRITERIA_COLUMNS = slice(-1)
"""All but the provenance, which the methods section gives."""
_MAX_PLOTS_PER_GROUP = 2
_MAX_CONTROL_CHARTS = 8
_MAX_VERDICT_ROWS = 5000
_MAX_EXAMPLE_IMAGES = 12


def build_introduction(study: Study, user: User | None) -> list[Block]:
    """Return the paragraphs that say who requested the report, when, and from how much data."""
    counts = [
        format_count(study.products.count(), "product"),
        format_count(study.samples.count(), "sample"),
        format_count(study.images.count(), "photo"),
    ]
    author = user or "the command line"
    return [f"Made on {timezone.localtime():%Y-%m-%d %H:%M} by {author}, from {', '.join(counts)}.", study.description]


def _build_ranking_sections(study: Study) -> Iterator[Block]:
    for ranking in study.rankings.all():
        yield Heading(f"Ranking: {ranking}")
        try:
            edition = get_latest_edition(ranking)
        except FoodQCError as error:
            yield str(error)
            continue
        if publication := edition.publication:
            yield f"Edition {publication.number}, published on {publication.created_at:%Y-%m-%d}."
        else:
            yield "From today's data. It has not been published."
        if edition.result.winner:
            yield f"{edition.result.winner} is first."
        else:
            yield f"No significant difference between the leading products: {', '.join(edition.result.leaders)}."
        yield convert_table(build_order_table(edition), _ORDER_COLUMNS)
        yield convert_interval_chart(build_score_chart(edition))
        yield convert_table(build_criteria_table(edition), _CRITERIA_COLUMNS)


def _build_metric_section(study: Study) -> Iterator[Block]:
    table = build_measures_table(study, "tukey")
    if table.rows:
        yield Heading("Products by each measure")
        yield convert_table(table)
    plot_counts: Counter[str] = Counter()
    for source in get_metric_sources(study).values():
        ranking = rank_by_source(study, source, source.direction)
        is_tested = ranking.anova is not None and ranking.anova.f_statistic is not None
        if is_tested and plot_counts[source.group] < _MAX_PLOTS_PER_GROUP:
            plot_counts[source.group] += 1
            yield convert_interval_chart(build_source_chart(study, ranking, source, source.direction))


def _build_quality_section(study: Study) -> Iterator[Block]:
    limits_by_metric = get_limits_by_metric(study)
    if not limits_by_metric:
        return
    counts = count_samples_by_verdict(study)
    yield Heading("Quality control")
    yield (
        f"Samples against their limits: {counts[Verdict.PASS]} pass, {counts[Verdict.REVIEW]} to review, "
        f"{counts[Verdict.FAIL]} fail."
    )
    for alert in list_alerts(study):
        yield f"{alert.text}."
    if nonpassing_results := [result for result in evaluate_limits(study) if result.verdict != Verdict.PASS]:
        yield convert_table(build_verdict_table(study, nonpassing_results[:_MAX_VERDICT_ROWS]))
    sources = get_quality_sources(study)
    product_names = dict(study.products.values_list("pk", "name"))
    charted_series = (
        (key, product_id, series)
        for key in limits_by_metric
        for product_id, series in get_series_by_product(study, key).items()
        if series.chart
    )
    for key, product_id, series in islice(charted_series, _MAX_CONTROL_CHARTS):
        limit = get_applicable_limit(limits_by_metric[key], product_id)
        chart = build_control_chart(study, sources[key].heading, series, limit)
        yield convert_timeline_chart(chart, product_names.get(product_id or 0, "No product"))


def _build_image_section(study: Study) -> Iterator[Block]:
    images = []
    for product in study.products.all()[:_MAX_EXAMPLE_IMAGES]:
        if image := study.images.filter(sample__product=product).first():
            try:
                images.append(CaptionedImage(f"{product}: {image.name}", get_thumbnail(image)))
            except FoodQCError as error:
                yield str(error)
    if images:
        yield Heading("Example photos")
        yield Gallery(images)


def _build_method_section(study: Study) -> Iterator[Block]:
    yield Heading("Methods and versions")
    yield "Photos of one sample are averaged, and the sample is the unit of every test and interval."
    for provenance in dict.fromkeys(source.provenance for source in get_metric_sources(study).values()):
        yield f"{provenance}."
    for version in list_active_versions(study):
        yield Heading(f"Model {version}", is_subheading=True)
        for section in build_card_sections(version):
            yield f"{section.title}. {section.text}"


SECTION_BUILDERS = (
    _build_ranking_sections,
    _build_metric_section,
    _build_quality_section,
    _build_image_section,
    _build_method_section,
)
"""Each yields the blocks of one part of the report, in order."""
