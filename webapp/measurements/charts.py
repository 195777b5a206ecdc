"""The size distribution chart."""

from collections.abc import Mapping

from webapp.core.charts import BarChart, ValueSeries


def build_size_chart(counts_by_series: Mapping[str, Mapping[int, int]], in_mm: bool, y_label: str) -> BarChart | None:
    """Return a histogram of each series' counts by size class, or None if there are none. Class n starts at area 2ⁿ."""
    used_classes = [size_class for counts in counts_by_series.values() for size_class in counts]
    if not used_classes:
        return None
    size_classes = range(min(used_classes), max(used_classes) + 1)
    return BarChart(
        x_label=f"Size class ({'mm²' if in_mm else 'px'})",
        y_label=y_label,
        labels=[f"{2**size_class:.2g}" if size_class < 4 else str(2**size_class) for size_class in size_classes],
        series=[
            ValueSeries(name=name, values=[counts.get(size_class, 0) for size_class in size_classes])
            for name, counts in counts_by_series.items()
        ],
    )
