"""App configuration."""

from django.apps import AppConfig


class JobsConfig(AppConfig):
    name = "webapp.jobs"

    def ready(self) -> None:
        from webapp.studies.hooks import data_version_providers

        data_version_providers.register("webapp.jobs.selectors.get_data_version")
