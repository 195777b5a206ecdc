"""Registers the annotation app's job kinds and hook callbacks."""

from django.apps import AppConfig


class AnnotationConfig(AppConfig):
    name = "webapp.annotation"

    def ready(self) -> None:
        from webapp.annotation.job_kinds import EMBED, EXPORT
        from webapp.jobs.kinds import register_job_kinds
        from webapp.studies.hooks import study_created

        register_job_kinds(EXPORT, EMBED)
        study_created.register("webapp.annotation.services.labels.create_template_labels")
