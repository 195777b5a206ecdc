"""Coefficients of variation (CV) by product, within images and between them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from foodqc.quality.evenness import compute_cv_pct
from webapp.measurements.selectors.measurements import get_values_by_image, list_measurement_metrics
from webapp.measurements.selectors.region_statistics import list_region_metrics
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Study

_REGION_QUANTITIES = ("count", "area", "mean_area", "perimeter")


@dataclass(frozen=True)
class EvennessRow:
    heading: str
    cv_pct_by_product: list[float | None]
    """In the order of `study.products`."""


@dataclass(frozen=True)
class Evenness:
    within_images: list[EvennessRow]
    """The mean, over a product's images, of the CV between each image's fields."""
    between_images: list[EvennessRow]


@cache_per_study
def compute_evenness(study: Study) -> Evenness:
    """Return the CVs of the study's measurement and region metrics."""
    product_ids = list(study.products.values_list("pk", flat=True))
    product_by_image = dict(study.images.values_list("pk", "sample__product"))

    def build_row(
        heading: str, values_by_image: dict[int, float], aggregate: Callable[[Sequence[float]], float | None]
    ) -> EvennessRow:
        values_by_product = defaultdict(list)
        for image_id, value in values_by_image.items():
            values_by_product[product_by_image.get(image_id)].append(value)
        groups = [values_by_product[product_id] for product_id in product_ids]
        return EvennessRow(heading, [aggregate(values) if values else None for values in groups])

    metrics = list_measurement_metrics(study)
    within_images = [
        build_row(metric.definition.field_cv_quantity, get_values_by_image(study, metric), fmean)
        for metric in metrics
        if metric.definition.field_cv_quantity
    ]
    between_images = [
        build_row(metric.definition.heading, get_values_by_image(study, metric), compute_cv_pct)
        for metric in metrics
        if metric.definition.has_image_cv
    ]
    between_images += [
        build_row(metric.heading, metric.get_values_by_image(), compute_cv_pct)
        for metric in list_region_metrics(study)
        if metric.quantity in _REGION_QUANTITIES
    ]
    return Evenness(within_images, between_images)
