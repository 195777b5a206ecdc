"""The API of measurements and region statistics. Each measurement kind gets its own endpoints and request schemas."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import mixins, serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from foodqc.io.files import File
from webapp.core.api import FiniteFloatField, validate_data
from webapp.jobs.responses import build_accepted_response
from webapp.jobs.serializers import JobSerializer
from webapp.measurements.forms import override_settings
from webapp.measurements.kinds.base import MeasurementKind
from webapp.measurements.models import Measurement, RegionStatistics
from webapp.measurements.selectors.measurements import get_settings, list_current_measurements
from webapp.measurements.services.measurements import measure_study
from webapp.measurements.setting_fields import SettingField, list_setting_fields
from webapp.studies.api.base import StudyViewSet
from webapp.studies.models.validators import validate_scale


def _build_serializer_field(field: SettingField) -> serializers.Field:
    """Return an optional field that checks only the type. `override_settings` checks the bounds."""
    if field.choices:
        return serializers.ChoiceField(list(field.choices), required=False)
    if field.value_type is bool:
        # Without `allow_null`, a multipart request that omits the field would set it to False.
        return serializers.BooleanField(required=False, allow_null=True)
    return serializers.IntegerField(required=False) if field.value_type is int else FiniteFloatField(required=False)


def _build_settings_serializer(
    component_name: str, kind: MeasurementKind, **extra_fields: serializers.Field
) -> type[serializers.Serializer]:
    fields = {field.name: _build_serializer_field(field) for field in list_setting_fields(kind.settings_type)}
    return type(f"{component_name}Serializer", (serializers.Serializer,), fields | extra_fields)


def build_measure_file_view(kind: MeasurementKind) -> type[APIView]:
    """Return the view that applies `kind` to one uploaded image."""
    request_serializer = _build_settings_serializer(
        "MeasureFile" if kind.is_default else f"Measure{kind.name.capitalize()}File",
        kind,
        file=serializers.FileField(),
        px_per_mm=FiniteFloatField(required=False, validators=[validate_scale]),
    )

    class MeasureFileView(APIView):
        parser_classes = [MultiPartParser]

        @extend_schema(
            request=request_serializer,
            responses=dict[str, float | None],
            description=f"Measure the {kind.name} of one photo. It needs no study, and nothing is kept.",
        )
        def post(self, request: Request) -> Response:
            params = validate_data(request_serializer, request.data)
            upload = params.pop("file")
            px_per_mm = params.pop("px_per_mm", None)
            settings = override_settings(kind.settings_type(), params)
            return Response(kind.measure_file(File(upload.name, upload.open, upload.size), settings, px_per_mm))

    return MeasureFileView


class MeasurementSerializer(serializers.ModelSerializer):
    path = serializers.CharField(source="image.path")
    recipe = serializers.CharField(source="settings_json")

    class Meta:
        model = Measurement
        fields = ["image", "path", "kind", "values", "error", "recipe", "created_at"]


def build_measurement_viewset(kind: MeasurementKind) -> type[StudyViewSet]:
    """Return the viewset that lists a study's measurements of `kind` and changes its settings."""
    request_serializer = _build_settings_serializer(f"{kind.noun.capitalize()}Settings", kind)

    class MeasurementViewSet(mixins.ListModelMixin, StudyViewSet):
        __doc__ = f"Each image's {kind.noun} measurements under the study's present settings."

        queryset = Measurement.objects.none()
        serializer_class = MeasurementSerializer

        def get_queryset(self) -> QuerySet[Measurement]:
            if getattr(self, "swagger_fake_view", False):
                return Measurement.objects.none()
            return list_current_measurements(self.study, kind).select_related("image").order_by("image")

        @extend_schema(request=request_serializer, responses={202: JobSerializer})
        def create(self, request: Request, **kwargs: object) -> Response:
            """Measure every image. Settings that you give become the study's."""
            overrides = validate_data(request_serializer, request.data)
            settings = override_settings(get_settings(self.study, kind), overrides)
            return build_accepted_response(measure_study(self.study, self.user, kind, settings))

    return MeasurementViewSet


@extend_schema_serializer(component_name="Tally")
class RegionStatisticsSerializer(serializers.ModelSerializer):
    finding: serializers.Field = serializers.IntegerField(source="prediction_id", required=False, allow_null=True)
    px_per_mm = serializers.FloatField(source="image.px_per_mm", allow_null=True)

    class Meta:
        model = RegionStatistics
        fields = ["image", "finding", "px_per_mm", "values"]


class RegionStatisticsViewSet(mixins.ListModelMixin, StudyViewSet):
    """Region statistics in pixels, keyed by `l` and the label's `id`. If `finding` is null, they are of an annotation."""

    queryset = RegionStatistics.objects.filter(image__deletion=None).select_related("image").order_by("image_id")
    serializer_class = RegionStatisticsSerializer
    study_field = "image__study"
