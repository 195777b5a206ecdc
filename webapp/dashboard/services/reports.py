"""Starts report jobs."""

from webapp.accounts.models import User
from webapp.dashboard.job_kinds import REPORT, ReportFormat, ReportParams
from webapp.jobs.models import Job
from webapp.jobs.services import JobStarter, enqueue_job
from webapp.studies.models import Study

_JOB_TITLES = {ReportFormat.PDF: "Report as PDF", ReportFormat.XLSX: "Report as a workbook"}


def start_report(study: Study, user: User | None, report_format: str, start_job: JobStarter = enqueue_job) -> Job:
    """Start a job that writes the study's report. `report_format` is a value of `ReportFormat`."""
    params = ReportParams(report_format=ReportFormat(report_format), user_id=user.pk if user else None)
    return start_job(study, user, REPORT, _JOB_TITLES[params.report_format], params)
