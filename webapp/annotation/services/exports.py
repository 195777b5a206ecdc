"""Starts annotation exports."""

from foodqc.errors import FoodQCError
from foodqc.formats.annotations.writing import EXPORT_FORMATS
from webapp.accounts.models import User
from webapp.annotation.job_kinds import EXPORT, ExportParams
from webapp.annotation.selectors.exports import has_exportable_annotations
from webapp.jobs.models import Job
from webapp.jobs.services import JobStarter, enqueue_job
from webapp.studies.models import Study


def start_export(
    study: Study,
    user: User | None,
    export_format: str,
    include_unfinished: bool = False,
    start_job: JobStarter = enqueue_job,
) -> Job:
    """Start a job that exports the annotations that `user` may see. `export_format` is a key of `EXPORT_FORMATS`."""
    if not has_exportable_annotations(study, user, include_unfinished):
        raise FoodQCError("There are no submitted outlines to export. Submit some, or include unfinished work.")
    params = ExportParams(
        export_format=export_format, include_unfinished=include_unfinished, user_id=user.pk if user else None
    )
    return start_job(study, user, EXPORT, f"Export: {EXPORT_FORMATS[export_format].title}", params)
