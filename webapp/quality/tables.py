"""The tables of quality control, for its pages and the report."""

from collections.abc import Iterable

from webapp.core.formatting import format_number
from webapp.core.tables import Cell, Table, TableRow
from webapp.quality.selectors.limits import VERDICT_COLOURS, LimitResult
from webapp.quality.selectors.lots import LotSeries, get_quality_sources
from webapp.studies.models import Study


def build_verdict_table(study: Study, results: Iterable[LimitResult]) -> Table:
    """Return a table with one row for each of `results`. Its rows can be iterated once."""
    product_names = dict(study.products.values_list("pk", "name"))
    sources = get_quality_sources(study)
    images_url = study.get_url("images")

    def build_row(result: LimitResult) -> TableRow:
        lot = result.lot
        return [
            lot.date,
            product_names.get(lot.product_id or 0),
            Cell(lot.name, f"{images_url}{lot.image_id}/" if lot.image_id else ""),
            Cell(result.verdict.value, text=result.verdict.display_name, badge_colour=VERDICT_COLOURS[result.verdict]),
            sources[result.key].heading,
            lot.value,
            f"{format_number(lot.low)} to {format_number(lot.high)}" if lot.is_estimated else None,
            str(result.limit),
            result.review_reason,
        ]

    return Table(
        "verdicts",
        ["Date", "Product", "Sample", "Verdict", "Measure", "Value", "90% interval", "Allowed", "Note"],
        map(build_row, results),
        "A value with an interval is a model's estimate.",
    )


def build_signal_table(series: LotSeries) -> Table:
    """Return the lots of `series` that complete a run rule, newest first."""
    signals = series.chart.signals if series.chart else {}
    rows: list[TableRow] = []
    for index in sorted(signals, reverse=True):
        lot = series.lots[index]
        rows.append([lot.date, lot.name, lot.value, signals[index]])
    return Table("signals", ["Date", "Lot", "Value", "Rule"], rows)
