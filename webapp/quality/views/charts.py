"""The pages of control charts and model drift."""

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render

from foodqc.quality.control_charts import MIN_POINT_COUNT
from webapp.core.parsers import parse_id
from webapp.core.responses import render_or_download
from webapp.quality.charts import build_control_chart, build_drift_chart
from webapp.quality.selectors.drift import list_drift_statuses
from webapp.quality.selectors.limits import get_applicable_limit, get_limits_by_metric
from webapp.quality.selectors.lots import get_quality_sources, get_series_by_product
from webapp.quality.tables import build_signal_table
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study


@study_view(Permission.VIEW, tab="quality")
def render_control_chart(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Chart the metric `by` for the product `product`, where 0 is no product. A limited metric is the default."""
    sources = get_quality_sources(study)
    limits_by_metric = get_limits_by_metric(study)
    candidate_keys = [request.GET.get("by", ""), *limits_by_metric, *sources]
    source = next((sources[key] for key in candidate_keys if key in sources), None)
    context: dict[str, object] = {"sources": sources.values(), "source": source, "min_lot_count": MIN_POINT_COUNT}
    series_by_product = get_series_by_product(study, source.key) if source else {}
    if source and series_by_product:
        all_products = [*study.products.values_list("pk", "name"), (None, "No product")]
        product_names = {product_id: name for product_id, name in all_products if product_id in series_by_product}
        product_id = parse_id(request.GET.get("product")) or None
        if "product" not in request.GET or product_id not in product_names:
            product_id = next(iter(product_names))
        series = series_by_product[product_id]
        limit = get_applicable_limit(limits_by_metric.get(source.key, {}), product_id)
        context |= {
            "products": product_names.items(),
            "selected_product_id": product_id,
            "has_control_limits": series.chart is not None,
            "chart": build_control_chart(study, source.heading, series, limit),
            "signals": build_signal_table(series),
        }
    return render_or_download(request, "quality/control_chart.html", context)


@study_view(Permission.VIEW, tab="quality")
def render_drift(request: HttpRequest, study: Study) -> HttpResponse:
    """Show each active regression version's errors on new samples."""
    statuses = [(status, build_drift_chart(study, status)) for status in list_drift_statuses(study)]
    return render(request, "quality/drift.html", {"statuses": statuses})
