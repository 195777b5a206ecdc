"""The handler of the report job."""

from foodqc.reports.pdf import write_pdf
from foodqc.reports.workbook import write_workbook
from webapp.dashboard.job_kinds import ReportFormat, ReportParams, ReportResult
from webapp.dashboard.selectors.report import SECTION_BUILDERS, build_introduction
from webapp.jobs.downloads import store_download
from webapp.jobs.runner import JobContext

_WRITERS = {ReportFormat.PDF: write_pdf, ReportFormat.XLSX: write_workbook}


def write_report(context: JobContext, params: ReportParams) -> ReportResult:
    """Write the study's report to a file that the requester can download."""
    study = context.study
    study.request_cache = {}  # The sections share metric values, and nothing here modifies the study.
    blocks = build_introduction(study, context.user)
    for index, build_section in enumerate(SECTION_BUILDERS):
        context.report_progress(index / (len(SECTION_BUILDERS) + 1), "Gathering the results")
        blocks += build_section(study)
    context.report_progress(0.85, "Drawing")
    title = f"{study} (generated data)" if study.is_synthetic else str(study)
    content = _WRITERS[params.report_format](title, [block for block in blocks if block])
    download = store_download(context, f"{study.slug}-report.{params.report_format}", content)
    return ReportResult(summary="The report is ready.", download=download.download, filename=download.filename)
