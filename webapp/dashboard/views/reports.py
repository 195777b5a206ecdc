"""A study's report, and its summary on the home page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from webapp.accounts.authentication import get_authenticated_user
from webapp.dashboard.job_kinds import ReportFormat
from webapp.dashboard.selectors.study_summary import get_latest_sparkline
from webapp.dashboard.services import reports
from webapp.quality.selectors.alerts import list_alerts
from webapp.rankings.selectors.top_products import get_top_products
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study

_MAX_ALERT_COUNT = 4


@study_view(Permission.VIEW, post_only=True)
def start_report(request: HttpRequest, study: Study) -> HttpResponse:
    """Start a report, as a workbook if `xlsx` is posted and otherwise as a PDF, and redirect to its job."""
    report_format = ReportFormat.XLSX if "xlsx" in request.POST else ReportFormat.PDF
    return redirect(reports.start_report(study, get_authenticated_user(request), report_format))


@study_view(Permission.VIEW)
def render_study_summary(request: HttpRequest, study: Study) -> HttpResponse:
    """Render the fragment of the home page that shows a study's top products, latest lots and alerts."""
    context = {
        "top_products": get_top_products(study),
        "sparkline": get_latest_sparkline(study),
        "alerts": list_alerts(study)[:_MAX_ALERT_COUNT],
    }
    return render(request, "dashboard/study_summary.html", context)
