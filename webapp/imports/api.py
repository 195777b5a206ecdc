"""API routes for imports."""

from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from foodqc.errors import FoodQCError
from webapp.core.api import validate_data
from webapp.imports.models import Upload
from webapp.imports.schemas import ImportOptions
from webapp.imports.serializers import ImportOptionsSerializer, StagedFileSerializer, UploadSerializer
from webapp.imports.services.uploads import create_upload, stage_files, start_import
from webapp.jobs.responses import build_accepted_response
from webapp.jobs.serializers import JobSerializer
from webapp.studies.api.base import StudyViewSet


class ImportViewSet(StudyViewSet):
    """Create an import, send it files, then start it."""

    queryset = Upload.objects.select_related("study")
    serializer_class = UploadSerializer

    @extend_schema(request=None, responses={201: UploadSerializer})
    def create(self, request: Request, **kwargs: object) -> Response:
        upload = create_upload(self.study, self.user)
        return Response(UploadSerializer(upload).data, status=status.HTTP_201_CREATED)

    @extend_schema(request=StagedFileSerializer, responses={204: None})
    @action(["post"], detail=True, parser_classes=[MultiPartParser])
    def files(self, request: Request, **kwargs: object) -> Response:
        upload = self.get_object()
        validated_data = validate_data(StagedFileSerializer, request.data)
        files = validated_data["file"]
        paths = validated_data["path"] or [""] * len(files)
        if len(paths) != len(files):
            raise FoodQCError(f"Give a `path` for every `file`, or for none; got {len(paths)} for {len(files)}.")
        stage_files(upload, *((file, path or file.name) for file, path in zip(files, paths, strict=True)))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=ImportOptionsSerializer, responses={202: JobSerializer})
    @action(["post"], detail=True)
    def start(self, request: Request, **kwargs: object) -> Response:
        """The job's result lists what was added, the `images`, and the `problems`."""
        upload = self.get_object()
        options = ImportOptions.model_validate(validate_data(ImportOptionsSerializer, request.data))
        return build_accepted_response(start_import(upload, self.user, options))
