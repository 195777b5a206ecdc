"""The API that starts reports."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.core.api import validate_data
from webapp.dashboard.job_kinds import ReportFormat
from webapp.dashboard.services.reports import start_report
from webapp.jobs.responses import build_accepted_response
from webapp.jobs.serializers import JobSerializer
from webapp.studies.access import Permission
from webapp.studies.api.base import StudyViewSet


class ReportSerializer(serializers.Serializer):
    format = serializers.ChoiceField([report_format.value for report_format in ReportFormat])


class ReportViewSet(StudyViewSet):
    write_permission = Permission.VIEW

    @extend_schema(request=ReportSerializer, responses={202: JobSerializer})
    def create(self, request: Request, **kwargs: object) -> Response:
        """When the job is done, fetch the export that has the job's `id`."""
        report_format = validate_data(ReportSerializer, request.data)["format"]
        return build_accepted_response(start_report(self.study, self.user, report_format))
