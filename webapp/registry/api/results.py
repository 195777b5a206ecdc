"""The `estimates/` and `findings/` APIs: the results that model versions have stored."""

import json

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.core.api import IdListField, validate_data
from webapp.jobs.responses import build_accepted_response
from webapp.jobs.serializers import JobSerializer
from webapp.registry.models import Estimate, PredictionSource, RegionPrediction
from webapp.registry.selectors.versions import get_version_by_target, list_active_versions
from webapp.registry.services.inference.jobs import start_pipeline, start_prediction
from webapp.studies.api.base import IdFilterSet, StudyViewSet, build_id_filter

RESULT_FIELD_SOURCES = {
    "unfamiliar": {"source": "is_out_of_distribution"},
    "flaw": {"source": "image_quality_issue"},
    "basis": {"source": "training_overlap"},
    "counts": {"source": "is_current"},
}
"""The model field behind each API key that estimates and region predictions share."""


class EstimateSerializer(serializers.ModelSerializer):
    path = serializers.CharField(source="image.path")
    target: serializers.Field = serializers.StringRelatedField(source="version.model")
    version_number = serializers.IntegerField(source="version.number")

    class Meta:
        model = Estimate
        fields = [
            "image",
            "path",
            "target",
            "version",
            "version_number",
            "region",
            "label",
            "value",
            "low",
            "high",
            *RESULT_FIELD_SOURCES,
        ]
        extra_kwargs = RESULT_FIELD_SOURCES


@extend_schema_serializer(component_name="Finding")
class RegionPredictionSerializer(serializers.ModelSerializer):
    class Meta:
        model = RegionPrediction
        fields = ["id", "image", "version", "doubt", *RESULT_FIELD_SOURCES, "created_at"]
        extra_kwargs = {"doubt": {"source": "uncertainty"}, **RESULT_FIELD_SOURCES}


class PredictSerializer(serializers.Serializer):
    target = serializers.CharField(required=False, help_text="Without it, all of the study's models run in order.")
    version = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=10**9,
        help_text="Its number. The default is `production`, else the newest.",
    )
    images = IdListField(required=False, help_text="The default is every image in the study.")
    replace = serializers.BooleanField(default=False, help_text="Make the new results replace the current ones.")


class ResultFilterSet(IdFilterSet):
    version = build_id_filter(help_text="A version's `id`.")
    image = build_id_filter()


class EstimateViewSet(mixins.ListModelMixin, StudyViewSet):
    """The values that regression models have estimated."""

    queryset = Estimate.objects.filter(image__deletion=None).select_related("image", "version__model__attribute")
    serializer_class = EstimateSerializer
    filterset_class = ResultFilterSet
    study_field = "image__study"

    def get_queryset(self) -> QuerySet[Estimate]:
        queryset = super().get_queryset()
        return queryset.defer("version__snapshot", "version__evaluation", "version__provenance").order_by("pk")

    @extend_schema(request=PredictSerializer, responses={202: JobSerializer})
    def create(self, request: Request, **kwargs: object) -> Response:
        """Run models on images that have been imported."""
        params = validate_data(PredictSerializer, request.data)
        image_ids = params.get("images")
        if "target" in params:
            version = get_version_by_target(self.study, params["target"], params.get("version"))
            job = start_prediction(version, self.user, image_ids, replace=params["replace"])
        else:
            versions = list_active_versions(self.study)
            job = start_pipeline(self.study, self.user, versions, image_ids, replace=params["replace"])
        return build_accepted_response(job)


class RegionPredictionViewSet(mixins.ListModelMixin, StudyViewSet):
    """The regions that models have predicted. A POST to `estimates` starts the job that predicts them."""

    # A classified annotation is excluded, because it holds regions that a person drew.
    queryset = (
        RegionPrediction.objects.filter(image__deletion=None)
        .exclude(source=PredictionSource.CLASSIFIED_ANNOTATION)
        .defer("regions")
        .order_by("pk")
    )
    serializer_class = RegionPredictionSerializer
    filterset_class = ResultFilterSet
    study_field = "image__study"

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def retrieve(self, request: Request, **kwargs: object) -> Response:
        """Return one prediction with its `regions`."""
        prediction = self.get_object()
        return Response(RegionPredictionSerializer(prediction).data | {"regions": json.loads(prediction.regions)})
