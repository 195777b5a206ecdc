"""Registers the scoring app's hook callbacks."""

from django.apps import AppConfig


class ScoringConfig(AppConfig):
    name = "webapp.scoring"

    def ready(self) -> None:
        from webapp.studies.hooks import deletion_validators

        deletion_validators.register("webapp.scoring.selectors.rounds.validate_deletion")
