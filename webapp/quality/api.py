"""The API of limits, verdicts and flags."""

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.quality.models import Flag, Limit
from webapp.quality.selectors.limits import evaluate_limits
from webapp.quality.services.flags import clear_flag
from webapp.quality.services.limits import remove_limit, set_limit
from webapp.studies.access import Permission
from webapp.studies.api.base import StudyRelatedField, StudyViewSet


class LimitSerializer(serializers.ModelSerializer):
    serializer_related_field = StudyRelatedField

    class Meta:
        model = Limit
        fields = ["id", "key", "product", "low", "high"]


class LimitViewSet(mixins.ListModelMixin, mixins.CreateModelMixin, mixins.DestroyModelMixin, StudyViewSet):
    """Specification limits. `key` is a metric's key from `sources`. A new limit replaces the one for the same measure and product."""

    queryset = Limit.objects.filter(product__deletion=None)
    serializer_class = LimitSerializer
    write_permission = Permission.RANK

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        serializer.instance = set_limit(Limit(study=self.study, **serializer.validated_data), self.user)

    def perform_destroy(self, instance: Limit) -> None:
        remove_limit(instance, self.user)


class VerdictSerializer(serializers.Serializer):
    sample = serializers.IntegerField(source="lot.sample_id", allow_null=True)
    product = serializers.IntegerField(source="lot.product_id", allow_null=True)
    image = serializers.IntegerField(source="lot.image_id", allow_null=True)
    name = serializers.CharField(source="lot.name")
    date = serializers.DateField(source="lot.date")
    key = serializers.CharField()
    verdict = serializers.CharField()
    value = serializers.FloatField(source="lot.value")
    low = serializers.FloatField(source="lot.low")
    high = serializers.FloatField(source="lot.high")
    estimated = serializers.BooleanField(source="lot.is_estimated")
    flagged = serializers.BooleanField(source="lot.is_flagged")


class VerdictViewSet(StudyViewSet):
    """Each sample against each of its limits, newest first: `pass`, `fail` or `check`."""

    serializer_class = VerdictSerializer
    filter_backends = []

    def list(self, request: Request, **kwargs: object) -> Response:
        page = self.paginate_queryset(evaluate_limits(self.study))
        return self.get_paginated_response(VerdictSerializer(page, many=True).data)


class FlagSerializer(serializers.ModelSerializer):
    class Meta:
        model = Flag
        fields = ["id", "image", "reason", "created_at"]


class FlagViewSet(mixins.ListModelMixin, StudyViewSet):
    """Images that a model flagged, and that no expert has reviewed yet."""

    queryset = Flag.objects.filter(image__deletion=None, cleared_by=None)
    serializer_class = FlagSerializer
    study_field = "image__study"
    write_permission = Permission.ANNOTATE

    @extend_schema(request=None, responses={204: None})
    @action(["post"], detail=True)
    def clear(self, request: Request, **kwargs: object) -> Response:
        clear_flag(self.get_object(), self.user)
        return Response(status=204)
