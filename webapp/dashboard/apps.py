"""Configuration of the dashboard app, which has no models: its pages and reports combine those of other apps."""

from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "webapp.dashboard"

    def ready(self) -> None:
        from webapp.dashboard.job_kinds import REPORT
        from webapp.jobs.kinds import register_job_kinds

        register_job_kinds(REPORT)
