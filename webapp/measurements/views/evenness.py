"""The page of coefficients of variation by product."""

from collections.abc import Iterable

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from foodqc.measure.region_statistics import get_cv_band
from webapp.core.responses import render_or_download
from webapp.core.tables import Cell, Table, TableRow
from webapp.measurements.selectors.evenness import EvennessRow, compute_evenness
from webapp.measurements.selectors.navigation import get_navigation_context
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study

_BADGE_COLOURS_BY_MAX_CV_PCT = {10: "green", 20: "yellow", 30: "orange"}


def _build_cv_cell(cv_pct: float | None) -> Cell:
    if cv_pct is None:
        return Cell(None)
    colours = (colour for max_cv_pct, colour in _BADGE_COLOURS_BY_MAX_CV_PCT.items() if cv_pct < max_cv_pct)
    return Cell(cv_pct, text=f"{cv_pct:.1f} ({get_cv_band(cv_pct)})", badge_colour=next(colours, "red"))


def _build_rows(rows: Iterable[EvennessRow]) -> list[TableRow]:
    return [[row.heading, *map(_build_cv_cell, row.cv_pct_by_product)] for row in rows]


@study_view(Permission.VIEW, tab="results")
def render_evenness(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Show or download the CVs within and between each product's images."""
    evenness = compute_evenness(study)
    columns = ["Measure", *map(str, study.products.all())]
    context = get_navigation_context(study) | {
        "within_table": Table(
            "cv-within-photos",
            columns,
            _build_rows(evenness.within_images),
            "The CV between a photo's five fields, averaged over the product's photos.",
        ),
        "between_table": Table(
            "cv-across-photos",
            columns,
            _build_rows(evenness.between_images),
            "The SD of the product's photos, as a percentage of their mean. Smaller is more even.",
        ),
    }
    return render_or_download(request, "measurements/evenness.html", context)
