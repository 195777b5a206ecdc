"""Extension points of the metrics package."""

from webapp.core.extensions import Hook
from webapp.metrics.sources import MetricSource
from webapp.studies.models import Study

metric_source_providers: Hook[[Study], list[MetricSource]] = Hook()
"""Each callback lists the metrics that its app computes for a study. It should not load their values."""
