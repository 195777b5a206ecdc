"""The progress and result of a quick check, which imports and evaluates one image."""

from dataclasses import dataclass

from webapp.imports.job_kinds import IMPORT_FILES
from webapp.jobs.models import Job, JobStatus
from webapp.jobs.selectors import list_active_jobs
from webapp.measurements.job_kinds import MEASURE
from webapp.registry.selectors.versions import list_active_versions
from webapp.studies.models import Image, Study


@dataclass(frozen=True)
class QuickCheckStatus:
    active_jobs: list[Job]
    errors: list[str]
    image: Image | None
    """None until all jobs have ended, and if the import failed."""


def can_run_quick_check(study: Study) -> bool:
    """Return whether the study has a model or measurement that takes an image."""
    has_image_model = any(not version.input_names for version in list_active_versions(study))
    return has_image_model or bool(study.measurement_settings) or study.tissue_settings is not None


def get_quick_check_status(study: Study, import_job: Job) -> QuickCheckStatus:
    """Return the state of the quick check that `import_job` began, including the jobs that followed it."""
    result = IMPORT_FILES.parse_result(import_job) if import_job.status == JobStatus.DONE else None
    jobs = [import_job]
    if result and result.prediction_job_id:
        jobs += study.jobs.filter(pk=result.prediction_job_id)
    active_jobs = [job for job in jobs if job.is_active] or list(list_active_jobs(study, MEASURE))
    errors = [error for job in jobs for error in [job.error, *job.common_result.errors] if error]
    image = None
    if result and result.image_ids and not active_jobs:
        image = study.images.filter(pk=result.image_ids[0]).select_related("sample__product").first()
    return QuickCheckStatus(active_jobs, errors, image)
