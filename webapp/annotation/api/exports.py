"""The API that starts annotation exports and serves the files that jobs produce."""

from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.annotation.api.serializers import ExportSerializer
from webapp.annotation.services.exports import start_export
from webapp.core.api import validate_data
from webapp.jobs.downloads import serve_download
from webapp.jobs.models import Job
from webapp.jobs.responses import build_accepted_response
from webapp.jobs.serializers import JobSerializer
from webapp.studies.access import Permission
from webapp.studies.api.base import StudyViewSet


class ExportViewSet(StudyViewSet):
    queryset = Job.objects.none()
    write_permission = Permission.VIEW

    @extend_schema(request=ExportSerializer, responses={202: JobSerializer})
    def create(self, request: Request, **kwargs: object) -> Response:
        """Export outlines. When the job is done, fetch the export that has the job's `id`."""
        params = validate_data(ExportSerializer, request.data)
        return build_accepted_response(start_export(self.study, self.user, params["format"], params["unfinished"]))

    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    def retrieve(self, request: Request, pk: int, **kwargs: object) -> FileResponse:
        return serve_download(self.study, self.user, pk)
