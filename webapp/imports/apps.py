"""App configuration."""

from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "webapp.imports"

    def ready(self) -> None:
        from webapp.imports.job_kinds import GENERATE_TILES, IMPORT_FILES
        from webapp.jobs.kinds import register_job_kinds

        register_job_kinds(IMPORT_FILES, GENERATE_TILES)
