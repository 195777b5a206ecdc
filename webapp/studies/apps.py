"""Configuration of the studies app."""

from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "webapp.studies"

    def ready(self) -> None:
        from webapp.accounts.hooks import first_owner_created

        first_owner_created.register("webapp.studies.services.members.assign_unowned_studies")
