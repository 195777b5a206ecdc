"""The measurement of porosity and pore sizes."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from foodqc.imaging.read import DecodedImage
from foodqc.io.files import File
from foodqc.measure.files import measure_pores
from foodqc.measure.pores import draw_pore_overlay, find_pores, summarise_pores
from foodqc.measure.settings import PoreSettings
from webapp.measurements.kinds.base import MeasuredValues, MeasurementKind, MetricDefinition, Preview, register_kind

_OVERLAY_SIZE_PX = 1400
_METRIC_PREFIX_ORDER = ("porosity_pct", "pore_count", "mean_", "median_", "pores_per", "pores_")
_LOWER_IS_BETTER_PREFIXES = ("mean_pore_area", "median_pore_area")
_IMAGE_CV_PREFIXES = ("porosity", "pore_count", "mean_")
_FIELD_CV_SUFFIX = "_cv_pct"


@register_kind
class PoreMeasurement(MeasurementKind[PoreSettings]):
    name = "pores"
    noun = "pore"
    usage_hint = "For crumb, foam or floss: check the overlay on a photo, then measure them all."
    primary_metric = "porosity_pct"
    negative_flags = {"skip_backdrop": "--keep-backdrop"}
    settings_type = PoreSettings

    def measure_file(self, file: File, settings: PoreSettings, px_per_mm: float | None) -> MeasuredValues:
        return measure_pores(file, settings, px_per_mm)

    def build_preview(self, image: DecodedImage, settings: PoreSettings, px_per_mm: float | None) -> Preview:
        fields = find_pores(image.rgb, settings, image.opaque_mask)
        areas = np.concatenate([field.areas_px for field in fields]) / (px_per_mm or 1) ** 2
        return Preview(
            overlay_rgb=draw_pore_overlay(image.rgb, fields, _OVERLAY_SIZE_PX),
            values=summarise_pores(fields, px_per_mm),
            size_class_counts=Counter(np.floor(np.log2(areas)).astype(int).tolist()),
        )

    def describe_metric(self, name: str) -> MetricDefinition:
        if size_range := re.fullmatch(r"pores_([\d.]+)_to_([\d.]+)_mm2", name):
            return MetricDefinition(name, f"Pores of {size_range[1]}–{size_range[2]} mm²", "")
        if name.endswith(_FIELD_CV_SUFFIX):
            quantity = super().describe_metric(name.removesuffix(_FIELD_CV_SUFFIX)).label
            return MetricDefinition(name, f"{quantity}, CV between fields", "%", "lower", field_cv_quantity=quantity)
        metric = super().describe_metric(name)
        return MetricDefinition(
            name,
            metric.label.replace("cm2", "cm²"),
            metric.unit,
            direction="lower" if name.startswith(_LOWER_IS_BETTER_PREFIXES) else "higher",
            has_image_cv=name.startswith(_IMAGE_CV_PREFIXES),
        )

    def sort_metric_names(self, names: Iterable[str]) -> list[str]:
        def get_prefix_index(name: str) -> int:
            indices = (index for index, prefix in enumerate(_METRIC_PREFIX_ORDER) if name.startswith(prefix))
            return next(indices, len(_METRIC_PREFIX_ORDER))

        return sorted(names, key=lambda name: (get_prefix_index(name), name))
