"""API routes for jobs."""

from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.jobs import services
from webapp.jobs.kinds import get_job_kind
from webapp.jobs.models import Job
from webapp.jobs.serializers import JobSerializer
from webapp.studies.access import require_permission
from webapp.studies.api.base import StudyViewSet


class JobViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, StudyViewSet):
    """Background work. Poll a job until its status is `done`, `failed` or `cancelled`."""

    queryset = Job.objects.prefetch_related("log")
    serializer_class = JobSerializer
    filterset_fields = ["status", "kind"]

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, **kwargs: object) -> Response:
        job = self._get_authorized_job()
        services.cancel_job(job, self.user)
        return Response(JobSerializer(job).data)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def retry(self, request: Request, **kwargs: object) -> Response:
        job = self._get_authorized_job()
        services.retry_job(job, self.user)
        return Response(JobSerializer(job).data)

    def _get_authorized_job(self) -> Job:
        job = self.get_object()
        require_permission(self.study, get_job_kind(job.kind).permission)
        return job
