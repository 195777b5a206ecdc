"""The sparkline on a study's card on the home page."""

from dataclasses import dataclass

from webapp.quality.selectors.alerts import get_control_chart_url
from webapp.quality.selectors.limits import evaluate_limits
from webapp.quality.selectors.lots import get_quality_sources, get_series_by_product
from webapp.studies.models import Study

_MIN_LOT_COUNT = 3
_MAX_LOT_COUNT = 20
_WIDTH = 200
_HEIGHT = 40
_MARGIN = 3


@dataclass(frozen=True)
class Sparkline:
    label: str
    points: str
    """The `points` of an SVG polyline in a 200 × 40 view box."""
    url: str


def _format_polyline(values: list[float]) -> str:
    minimum = min(values)
    value_range = max(values) - minimum or 1
    points = []
    for index, value in enumerate(values):
        x = _WIDTH * index / (len(values) - 1)
        y = _HEIGHT - _MARGIN - (_HEIGHT - 2 * _MARGIN) * (value - minimum) / value_range
        points.append(f"{x:.0f},{y:.1f}")
    return " ".join(points)


def get_latest_sparkline(study: Study) -> Sparkline | None:
    """Return the recent values of the metric and product of the newest verdict, or None if there are too few."""
    results = evaluate_limits(study)
    if not results:
        return None
    key = results[0].key
    product_id = results[0].lot.product_id
    series = get_series_by_product(study, key).get(product_id)
    values = [lot.value for lot in series.lots[-_MAX_LOT_COUNT:]] if series else []
    if len(values) < _MIN_LOT_COUNT:
        return None
    product = study.products.filter(pk=product_id or 0).first()
    label = f"{get_quality_sources(study)[key].label} of {product or 'no product'}, last {len(values)} lots"
    return Sparkline(label, _format_polyline(values), get_control_chart_url(study, key, product_id))
