"""Evaluates each sample against the limits that apply to it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from foodqc.quality.specification import Verdict, evaluate_intervals
from webapp.quality.models import Limit
from webapp.quality.selectors.lots import Lot, get_quality_sources, list_lots
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Study

type LimitsByProduct = Mapping[int | None, Limit]
"""One metric's limits by product id. The key None is the limit for all products."""

VERDICT_COLOURS = {Verdict.PASS: "green", Verdict.REVIEW: "orange", Verdict.FAIL: "red"}


class LimitResult(NamedTuple):
    lot: Lot
    key: str
    limit: Limit
    verdict: Verdict

    @property
    def review_reason(self) -> str:
        if self.lot.is_flagged:
            return "Photo flagged"
        return "Interval crosses the limit" if self.verdict == Verdict.REVIEW else ""


def get_limits_by_metric(study: Study) -> dict[str, LimitsByProduct]:
    """Return the study's limits by metric key, without those whose metric or product no longer exists."""
    limits = list(study.limits.filter(product__deletion=None).select_related("product"))
    sources = get_quality_sources(study) if limits else {}
    limits_by_metric: defaultdict[str, dict[int | None, Limit]] = defaultdict(dict)
    for limit in limits:
        if limit.key in sources:
            limits_by_metric[limit.key][limit.product_id] = limit
    return dict(limits_by_metric)


def get_applicable_limit(limits: LimitsByProduct, product_id: int | None) -> Limit | None:
    """Return the product's limit, or else the limit for all products."""
    return limits.get(product_id) or limits.get(None)


@cache_per_study
def evaluate_limits(study: Study) -> list[LimitResult]:
    """Return a result for each sample and limited metric, newest sample first."""
    results = []
    for key, limits in get_limits_by_metric(study).items():
        lots_by_limit = defaultdict(list)
        for lot in list_lots(study, key):
            if limit := get_applicable_limit(limits, lot.product_id):
                lots_by_limit[limit].append(lot)
        for limit, lots in lots_by_limit.items():
            low, high, is_flagged = np.array([(lot.low, lot.high, lot.is_flagged) for lot in lots]).T
            verdicts = evaluate_intervals(low, high, is_flagged > 0, limit.low, limit.high)
            results += [LimitResult(lot, key, limit, verdict) for lot, verdict in zip(lots, verdicts, strict=True)]
    return sorted(results, key=lambda result: (result.lot.date, result.lot.sample_id), reverse=True)


@cache_per_study
def count_samples_by_verdict(study: Study, max_age_days: int = 0) -> Counter[Verdict]:
    """Count samples by their most severe verdict. A nonzero `max_age_days` is relative to the newest evaluated sample."""
    results = evaluate_limits(study)
    verdict_by_sample: dict[int, Verdict] = {}
    for result in results:
        if max_age_days and (results[0].lot.date - result.lot.date).days > max_age_days:
            break
        earlier_verdict = verdict_by_sample.get(result.lot.sample_id)
        if earlier_verdict is None or result.verdict.severity > earlier_verdict.severity:
            verdict_by_sample[result.lot.sample_id] = result.verdict
    return Counter(verdict_by_sample.values())
