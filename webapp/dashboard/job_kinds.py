"""The job kind that writes a study's report."""

from enum import StrEnum

from pydantic import Field

from foodqc.schema import Schema
from webapp.jobs.kinds import JobKind
from webapp.jobs.schemas import DownloadResult
from webapp.studies.access import Permission


class ReportFormat(StrEnum):
    """The values are file suffixes."""

    PDF = "pdf"
    XLSX = "xlsx"


class ReportParams(Schema):
    report_format: ReportFormat = Field(alias="format")
    user_id: int | None = Field(None, alias="for")
    """Prevents two users from sharing one queued job: only its creator can download the file."""


class ReportResult(DownloadResult):
    summary: str


REPORT = JobKind(
    name="report",
    handler="webapp.dashboard.job_handlers.write_report",
    permission=Permission.VIEW,
    params_type=ReportParams,
    result_type=ReportResult,
)
