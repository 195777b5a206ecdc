"""Registers the quality app's hook callbacks."""

from django.apps import AppConfig


class QualityConfig(AppConfig):
    name = "webapp.quality"

    def ready(self) -> None:
        from webapp.annotation.hooks import open_flag_counter
        from webapp.registry.hooks import images_flagged

        open_flag_counter.register("webapp.quality.selectors.flags.count_open_flags")
        images_flagged.register("webapp.quality.services.flags.flag_images")
