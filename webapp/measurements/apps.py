"""Registers the measurements app's job kinds, metric sources and hook callbacks."""

from django.apps import AppConfig


class MeasurementsConfig(AppConfig):
    name = "webapp.measurements"

    def ready(self) -> None:
        from webapp.annotation.hooks import ground_truth_selected
        from webapp.jobs.kinds import register_job_kinds
        from webapp.measurements.job_kinds import MEASURE, REGION_STATISTICS
        from webapp.metrics.hooks import metric_source_providers
        from webapp.studies.hooks import images_changed

        register_job_kinds(MEASURE, REGION_STATISTICS)
        images_changed.register("webapp.measurements.services.measurements.enqueue_missing_measurements")
        ground_truth_selected.register("webapp.measurements.services.region_statistics.refresh_region_statistics")
        metric_source_providers.register("webapp.measurements.metric_sources.list_metric_sources")
