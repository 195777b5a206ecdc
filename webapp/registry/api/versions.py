"""The `versions/` API: training, promoting, comparing, exporting and importing model versions."""

from dataclasses import asdict

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from foodqc.io.files import File
from foodqc.learn.export.package import PACKAGE_SUFFIX
from foodqc.learn.registry import DEFAULT_METHOD
from webapp.core.api import FiniteFloatField, validate_data
from webapp.core.responses import build_attachment_response
from webapp.jobs.responses import build_accepted_response
from webapp.jobs.serializers import JobSerializer
from webapp.registry.models import Alias, ModelVersion
from webapp.registry.services import model_transfer
from webapp.registry.services.inference.external_inputs import estimate_readings
from webapp.registry.services.promotions import promote_version, roll_back_production
from webapp.registry.services.training.jobs import start_repeat_training, start_training
from webapp.registry.services.version_comparison import start_version_comparison
from webapp.studies.access import Permission
from webapp.studies.api.base import StudyViewSet


class VersionSerializer(serializers.ModelSerializer):
    target: serializers.Field = serializers.StringRelatedField(source="model")
    aliases: serializers.Field = serializers.StringRelatedField(many=True)

    class Meta:
        model = ModelVersion
        fields = [
            "id",
            "target",
            "number",
            "method",
            "settings",
            "rater",
            "aliases",
            "evaluation",
            "sha256",
            "created_at",
        ]


class TrainSerializer(serializers.Serializer):
    target = serializers.CharField(help_text="An attribute's name, `regions` or `classes`.")
    method = serializers.CharField(default=DEFAULT_METHOD)
    settings = serializers.DictField(child=serializers.JSONField(), required=False, help_text="The method's settings.")
    rater = serializers.CharField(required=False, help_text="Train on this rater's scores only.")
    minutes = FiniteFloatField(required=False, min_value=0.05, max_value=10_000)


class ReadingsSerializer(serializers.Serializer):
    reading = serializers.ListField(child=FiniteFloatField(), help_text="Once for each input, in the model's order.")


class PromotionSerializer(serializers.Serializer):
    alias = serializers.ChoiceField([Alias.PRODUCTION, Alias.CANDIDATE], default=Alias.PRODUCTION)
    reason = serializers.CharField(default="", allow_blank=True, max_length=500)


@extend_schema_serializer(component_name="Rival")
class OtherVersionSerializer(serializers.Serializer):
    other = serializers.IntegerField(min_value=1, max_value=2**62, help_text="The other version's `id`.")


class ModelFileSerializer(serializers.Serializer):
    file = serializers.FileField()


class VersionViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, StudyViewSet):
    """The study's model versions, newest first."""

    queryset = ModelVersion.objects.select_related("model__attribute").prefetch_related("aliases").order_by("-pk")
    serializer_class = VersionSerializer
    study_field = "model__study"
    write_permission = Permission.TRAIN

    @extend_schema(request=TrainSerializer, responses={202: JobSerializer})
    def create(self, request: Request, **kwargs: object) -> Response:
        """Train a new version. The job's result has its `version`, `metrics` and `baseline`."""
        params = validate_data(TrainSerializer, request.data)
        return build_accepted_response(start_training(self.study, self.user, **params))

    @extend_schema(parameters=[ReadingsSerializer], responses=OpenApiTypes.OBJECT)
    @action(["get"], detail=True)
    def estimate(self, request: Request, **kwargs: object) -> Response:
        """Estimate a value from readings, with a model that takes readings instead of a photo."""
        version = self.get_object()
        readings = validate_data(ReadingsSerializer, request.query_params)["reading"]
        return Response(asdict(estimate_readings(version, readings)))

    @extend_schema(request=PromotionSerializer)
    @action(["post"], detail=True)
    def promote(self, request: Request, **kwargs: object) -> Response:
        """Point an alias at this version."""
        version = self.get_object()
        params = validate_data(PromotionSerializer, request.data)
        promote_version(version, self.user, params["reason"], params["alias"])
        return Response(VersionSerializer(self.get_object()).data)  # Fetched again, for its new aliases.

    @extend_schema(request=PromotionSerializer)
    @action(["post"], detail=True)
    def rollback(self, request: Request, **kwargs: object) -> Response:
        """Restore the previous production version of this version's model, and return it."""
        model = self.get_object().model
        reason = validate_data(PromotionSerializer, request.data)["reason"]
        return Response(VersionSerializer(roll_back_production(model, self.user, reason)).data)

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(["post"], detail=True)
    def repeat(self, request: Request, **kwargs: object) -> Response:
        """Train a new version from this one's snapshot."""
        return build_accepted_response(start_repeat_training(self.get_object(), self.user))

    @extend_schema(request=OtherVersionSerializer, responses={202: JobSerializer})
    @action(["post"], detail=True)
    def compare(self, request: Request, **kwargs: object) -> Response:
        """Compare this version with another on the samples that neither was trained on."""
        version = self.get_object()
        other_version_id = validate_data(OtherVersionSerializer, request.data)["other"]
        other_version = get_object_or_404(self.get_queryset(), pk=other_version_id)
        return build_accepted_response(start_version_comparison(version, other_version, self.user))

    @extend_schema(request=None, responses={(200, "application/octet-stream"): bytes})
    @action(["post"], detail=True)
    def export(self, request: Request, **kwargs: object) -> FileResponse:
        """Download this version as a `.foodqc` file."""
        version = self.get_object()
        content = model_transfer.export_version(version, self.user)
        return build_attachment_response(content, model_transfer.get_export_filename(version, PACKAGE_SUFFIX))

    @extend_schema(request=None, responses={202: JobSerializer})
    @action(["post"], detail=True)
    def onnx(self, request: Request, **kwargs: object) -> Response:
        """Export the network as ONNX. When the job is done, fetch the export that has the job's `id`."""
        return build_accepted_response(model_transfer.start_onnx_export(self.get_object(), self.user))

    @extend_schema(request=ModelFileSerializer, responses={202: JobSerializer})
    @action(["post"], detail=False, url_path="import", url_name="import", parser_classes=[MultiPartParser])
    def import_file(self, request: Request, **kwargs: object) -> Response:
        """Add a `.foodqc` file as a version."""
        upload = validate_data(ModelFileSerializer, request.data)["file"]
        file = File(upload.name, upload.open, upload.size)
        return build_accepted_response(model_transfer.start_model_import(self.study, self.user, file))
