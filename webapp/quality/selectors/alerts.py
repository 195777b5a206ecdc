"""The quality problems that a manager should look at."""

from collections.abc import Iterator
from dataclasses import dataclass

from foodqc.quality.specification import Verdict
from webapp.core.formatting import format_count
from webapp.quality.selectors.drift import list_drift_statuses
from webapp.quality.selectors.flags import count_open_flags
from webapp.quality.selectors.limits import VERDICT_COLOURS, count_samples_by_verdict, get_limits_by_metric
from webapp.quality.selectors.lots import get_quality_sources, get_series_by_product
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Study

RECENT_DAYS = 30
_VERDICT_PHRASES = {Verdict.FAIL: "outside specification", Verdict.REVIEW: "to review"}


@dataclass(frozen=True)
class Alert:
    text: str
    url: str
    colour: str


def get_control_chart_url(study: Study, key: str, product_id: int | None) -> str:
    """Return the URL of one product's control chart of the metric `key`."""
    return f"{study.get_url('control-chart')}?by={key}&product={product_id or 0}"


def _iter_verdict_alerts(study: Study) -> Iterator[Alert]:
    counts = count_samples_by_verdict(study, RECENT_DAYS)
    for verdict, phrase in _VERDICT_PHRASES.items():
        if counts[verdict]:
            text = f"{format_count(counts[verdict], 'recent sample')} {phrase}"
            yield Alert(text, f"{study.get_url('quality')}?verdict={verdict}", VERDICT_COLOURS[verdict])


def _iter_drift_alerts(study: Study) -> Iterator[Alert]:
    for status in list_drift_statuses(study):
        if status.drift and status.drift.reason:
            yield Alert(f"Retrain {status.version}: {status.drift.reason}", study.get_url("drift"), "orange")


def _iter_run_rule_alerts(study: Study) -> Iterator[Alert]:
    """Yield an alert for each product and limited metric whose latest lot completes a run rule."""
    limited_keys = list(get_limits_by_metric(study))
    if not limited_keys:
        return
    product_names = dict(study.products.values_list("pk", "name"))
    sources = get_quality_sources(study)
    for key in limited_keys:
        for product_id, series in get_series_by_product(study, key).items():
            rule_name = series.chart.signals.get(len(series.lots) - 1) if series.chart else None
            if rule_name:
                text = (
                    f"{sources[key].label} of {product_names.get(product_id or 0, 'no product')}: {rule_name.lower()}"
                )
                yield Alert(text, get_control_chart_url(study, key, product_id), "yellow")


@cache_per_study
def list_alerts(study: Study) -> list[Alert]:
    """Return the study's alerts, most severe first."""
    alerts = [*_iter_verdict_alerts(study), *_iter_drift_alerts(study), *_iter_run_rule_alerts(study)]
    if flag_count := count_open_flags(study):
        text = f"{format_count(flag_count, 'flagged photo')} for an expert"
        alerts.append(Alert(text, study.get_url("flags"), "yellow"))
    return alerts
