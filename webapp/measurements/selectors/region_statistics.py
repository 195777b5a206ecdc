"""Reads stored region statistics, which are in pixels, in the units of each image."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import QuerySet
from django.db.models.fields.json import KeyTransform

from foodqc.measure.region_statistics import ADDITIVE_QUANTITIES, QUANTITIES, count_size_classes
from foodqc.regions.labels import UNCLASSIFIED_LABEL
from webapp.annotation.models import Label
from webapp.measurements.hooks import prediction_provider
from webapp.measurements.models import RegionStatistics
from webapp.measurements.selectors.measurements import NamedValue
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Image, Study

_METRIC_UNITS_BY_POWER = {1: "mm", 2: "mm²"}
_IMAGE_PAGE_QUANTITIES = ("count", "area", "share_pct")


def list_region_statistics(study: Study) -> QuerySet[RegionStatistics]:
    """Return the statistics of the study's images."""
    return RegionStatistics.objects.filter(image__study=study, image__deletion=None)


@dataclass(frozen=True)
class RegionMetric:
    """One quantity of the regions of one label."""

    label: Label
    quantity: str
    """A key of `QUANTITIES`."""
    in_mm: bool
    """Whether lengths and areas are in mm and mm², as opposed to pixels."""

    @property
    def _length_power(self) -> int:
        return QUANTITIES[self.quantity].length_power

    @property
    def _label_key(self) -> str:
        return RegionStatistics.get_label_key(self.label.pk)

    @property
    def unit(self) -> str:
        if not self._length_power:
            return "%" if self.quantity == "share_pct" else ""
        return _METRIC_UNITS_BY_POWER[self._length_power] if self.in_mm else "px"

    @property
    def name(self) -> str:
        """The name in downloads and metric keys, such as `area_mm2`."""
        return f"{self.quantity}_{self.unit.replace('²', '2')}" if self._length_power else self.quantity

    @property
    def title(self) -> str:
        return f"{self.label.name[:1].upper()}{self.label.name[1:]} {QUANTITIES[self.quantity].title}"

    @property
    def heading(self) -> str:
        return self._append_unit(self.title)

    @property
    def quantity_heading(self) -> str:
        """The heading without the label's name."""
        return self._append_unit(QUANTITIES[self.quantity].title.capitalize())

    def _append_unit(self, text: str) -> str:
        return f"{text} ({self.unit})" if self.unit else text

    def convert_from_pixels(self, value_px: float | None, px_per_mm: float | None) -> float | None:
        """Return `value_px` in this metric's unit, or None if that needs a scale and there is none.

        `value_px` is None for an image without the label. An additive quantity is then 0, and any other is None.
        """
        if self._length_power and self.in_mm and not px_per_mm:
            return None
        if value_px is None:
            return 0 if self.quantity in ADDITIVE_QUANTITIES else None
        return value_px / (px_per_mm or 1) ** (self._length_power if self.in_mm else 0)

    def get_value(self, statistics: RegionStatistics) -> float | None:
        """Return this metric's value for one image."""
        value_px = statistics.values.get(self._label_key, {}).get(self.quantity)
        return self.convert_from_pixels(value_px, statistics.image.px_per_mm)

    def get_values_by_image(self) -> dict[int, float]:
        """Return this metric's value by image id.

        An image that has unclassified regions and none of this label is omitted: its value is unknown, not 0.
        """
        study = self.label.study
        rows = list_region_statistics(study)
        if unclassified_label := study.labels.filter(key=UNCLASSIFIED_LABEL).exclude(pk=self.label.pk).first():
            unclassified_key = RegionStatistics.get_label_key(unclassified_label.pk)
            rows = rows.exclude(values__has_key=unclassified_key) | rows.filter(values__has_key=self._label_key)
        stored_value = KeyTransform(self.quantity, KeyTransform(self._label_key, "values"))
        values = {
            image_id: self.convert_from_pixels(value_px, px_per_mm)
            for image_id, value_px, px_per_mm in rows.values_list("image", stored_value, "image__px_per_mm")
        }
        return {image_id: value for image_id, value in values.items() if value is not None}


@cache_per_study
def list_region_metrics(study: Study) -> list[RegionMetric]:
    """Return the metrics of the active labels that occur in `study`.

    Sizes are listed in mm if any image has a scale, and in pixels if any has none.
    """
    measured_images = study.images.filter(region_statistics__isnull=False)
    unit_options = [in_mm for in_mm in (True, False) if measured_images.filter(px_per_mm__isnull=not in_mm).exists()]
    return [
        RegionMetric(label, name, in_mm)
        for label in study.labels.filter(archived=False)
        if list_region_statistics(study).filter(values__has_key=RegionStatistics.get_label_key(label.pk)).exists()
        for name, quantity in QUANTITIES.items()
        for in_mm in (unit_options if quantity.length_power else unit_options[:1])
    ]


def describe_region_origin(study: Study) -> str:
    """Return the provenance of the study's region metrics."""
    versions = prediction_provider.get().describe_region_versions(study)
    return "Regions outlined by people" + "".join(f", or else {version} or an earlier version" for version in versions)


def list_image_region_values(study: Study, image: Image) -> list[NamedValue]:
    """Return the count, area and share of each label that occurs in `image`."""
    statistics = RegionStatistics.objects.filter(image=image).first()
    if statistics is None:
        return []
    metrics = [
        RegionMetric(label, quantity, in_mm=bool(image.px_per_mm))
        for label in study.labels.all()
        if RegionStatistics.get_label_key(label.pk) in statistics.values
        for quantity in _IMAGE_PAGE_QUANTITIES
    ]
    return [NamedValue(metric.heading, metric.get_value(statistics)) for metric in metrics]


@cache_per_study
def count_regions_by_size(study: Study, label_id: int, in_mm: bool) -> dict[str, Counter[int]]:
    """Return the number of the label's regions by product name and size class. `in_mm` omits unscaled images."""
    counts_by_product: defaultdict[str, Counter[int]] = defaultdict(Counter)
    sizes_field = f"values__{RegionStatistics.get_label_key(label_id)}__sizes"
    rows = list_region_statistics(study).values_list("image__sample__product__name", sizes_field, "image__px_per_mm")
    for product_name, sizes, px_per_mm in rows.iterator(2000):
        if sizes and (px_per_mm or not in_mm):
            counts_by_product[product_name or "No product"].update(count_size_classes(sizes, px_per_mm if in_mm else 1))
    return dict(sorted(counts_by_product.items()))
