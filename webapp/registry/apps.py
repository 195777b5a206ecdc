"""Registers the registry's job kinds, providers and metric sources."""

from django.apps import AppConfig


class RegistryConfig(AppConfig):
    name = "webapp.registry"

    def ready(self) -> None:
        from webapp.annotation.hooks import draft_provider
        from webapp.jobs.kinds import register_job_kinds
        from webapp.measurements.hooks import prediction_provider
        from webapp.metrics.hooks import metric_source_providers
        from webapp.registry.job_kinds import JOB_KINDS

        register_job_kinds(*JOB_KINDS)
        draft_provider.register("webapp.registry.providers.draft_provider")
        prediction_provider.register("webapp.registry.providers.prediction_provider")
        metric_source_providers.register("webapp.registry.metric_sources.list_metric_sources")
