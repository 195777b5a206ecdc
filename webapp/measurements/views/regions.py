"""The page of region statistics by image and by size."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched, islice

from django.core.paginator import Paginator
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render

from webapp.annotation.models import Label
from webapp.core.parsers import parse_id
from webapp.core.responses import build_download_response
from webapp.core.tables import Cell, Table, TableRow
from webapp.jobs.selectors import list_active_jobs
from webapp.measurements.charts import build_size_chart
from webapp.measurements.hooks import prediction_provider
from webapp.measurements.job_kinds import REGION_STATISTICS
from webapp.measurements.models import RegionStatistics
from webapp.measurements.selectors.navigation import get_navigation_context
from webapp.measurements.selectors.region_statistics import (
    RegionMetric,
    count_regions_by_size,
    list_region_metrics,
    list_region_statistics,
)
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study
from webapp.studies.selectors.records import get_product_and_sample_names

_PAGE_SIZE = 50
_BATCH_SIZE = 500
_MAX_CHARTED_PRODUCTS = 8


def _get_parent_name(statistics: RegionStatistics, label: Label | None, names_by_key: Mapping[str, str]) -> str | None:
    """Return what the share of `label` is relative to, or None if the image does not have the label."""
    label_statistics = statistics.values.get(RegionStatistics.get_label_key(label.pk)) if label else None
    return names_by_key.get(label_statistics["parent"], "the photo") if label_statistics else None


def _iter_rows(
    study: Study,
    rows: Iterable[RegionStatistics],
    label: Label | None,
    labels: Iterable[Label],
    metrics: Sequence[RegionMetric],
) -> Iterator[TableRow]:
    """Yield a table row for each of `rows`, with the `metrics` of `label`. `labels` are its possible parents."""
    names_by_key = {RegionStatistics.get_label_key(parent.pk): parent.name for parent in labels}
    for batch in batched(rows, _BATCH_SIZE, strict=False):
        prediction_ids = [statistics.prediction_id for statistics in batch if statistics.prediction_id]
        prediction_names = prediction_provider.get().get_prediction_names(prediction_ids)
        for statistics in batch:
            image = statistics.image
            yield [
                Cell(image.path, study.get_url("image", image.pk)),
                *get_product_and_sample_names(image.sample),
                prediction_names[statistics.prediction_id] if statistics.prediction_id else "people",
                *(metric.get_value(statistics) for metric in metrics),
                _get_parent_name(statistics, label, names_by_key),
            ]


@study_view(Permission.VIEW, tab="results")
def render_region_statistics(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Show or download the statistics of the label whose id is in the `label` parameter, or else of the first."""
    all_metrics = list_region_metrics(study)
    labels_by_id = {metric.label.pk: metric.label for metric in all_metrics}
    labels = list(labels_by_id.values())
    label = labels_by_id.get(parse_id(request.GET.get("label"))) or next(iter(labels), None)
    metrics = [metric for metric in all_metrics if metric.label == label]
    statistics = list_region_statistics(study).order_by("image__path", "image")
    joined_statistics = statistics.select_related("image__sample__product")

    download_columns = ["image", "product", "sample", "outlined_by", *(metric.name for metric in metrics), "share_of"]
    download_rows = _iter_rows(study, joined_statistics.iterator(_BATCH_SIZE), label, labels, metrics)
    if response := build_download_response(request, Table("regions", download_columns, download_rows)):
        return response

    # Paginating ids first keeps the joins and the JSON column out of the sort.
    page = Paginator(statistics.values_list("pk", flat=True), _PAGE_SIZE).get_page(request.GET.get("page"))
    context = get_navigation_context(study) | {
        "page": page,
        "labels": labels,
        "label": label,
        "jobs": list_active_jobs(study, prediction_provider.get().get_prediction_job_kind(), REGION_STATISTICS),
    }
    if label and metrics:
        headings = [metric.quantity_heading for metric in metrics]
        rows = list(_iter_rows(study, joined_statistics.filter(pk__in=list(page)), label, labels, metrics))
        context["table"] = Table("regions", ["Image", "Product", "Sample", "Outlined by", *headings, "Share of"], rows)
        in_mm = metrics[0].in_mm
        counts_by_product = islice(count_regions_by_size(study, label.pk, in_mm).items(), _MAX_CHARTED_PRODUCTS)
        context["size_chart"] = build_size_chart(dict(counts_by_product), in_mm, "Regions")
    return render(request, "measurements/regions.html", context)
