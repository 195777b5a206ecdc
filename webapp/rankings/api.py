"""The REST API of metric sources and rankings."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from foodqc.errors import FoodQCError
from webapp.core.api import validate_data
from webapp.metrics.selectors import get_metric_sources
from webapp.rankings.models import Ranking
from webapp.rankings.selectors.editions import get_current_edition
from webapp.rankings.selectors.single_source import rank_by_source
from webapp.rankings.serializers import (
    MetricSourceSerializer,
    ProductRankSerializer,
    PublicationSerializer,
    RankingSerializer,
    SourceRankingQuerySerializer,
)
from webapp.rankings.services import publish_ranking, save_ranking
from webapp.studies.access import Permission
from webapp.studies.api.base import StudyViewSet


class MetricSourceViewSet(StudyViewSet):
    """What products can be ranked by: attributes, measurements and estimates."""

    serializer_class = MetricSourceSerializer
    pagination_class = None
    filter_backends = []

    def list(self, request: Request, **kwargs: object) -> Response:
        return Response(MetricSourceSerializer(get_metric_sources(self.study).values(), many=True).data)

    @extend_schema(parameters=[SourceRankingQuerySerializer], responses=ProductRankSerializer(many=True))
    @action(["get"], detail=False)
    def ranking(self, request: Request, **kwargs: object) -> Response:
        """Products by one source, best first, with 95% intervals over samples."""
        params = validate_data(SourceRankingQuerySerializer, request.query_params)
        source = get_metric_sources(self.study).get(params["source_key"])
        if source is None:
            raise FoodQCError(f"This study has no source “{params['source_key']}”.")
        direction = params.get("direction") or source.direction
        source_ranking = rank_by_source(self.study, source, direction, params["post_hoc_test"])
        return Response(ProductRankSerializer(source_ranking.ranks, many=True).data)


class RankingViewSet(mixins.ListModelMixin, mixins.CreateModelMixin, mixins.UpdateModelMixin, StudyViewSet):
    """Saved rankings. Each weighs several criteria."""

    queryset = Ranking.objects.all()
    serializer_class = RankingSerializer
    write_permission = Permission.RANK
    http_method_names = ["get", "post", "put"]

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        serializer.instance = save_ranking(Ranking(study=self.study, **serializer.validated_data), self.user)

    def perform_update(self, serializer: serializers.BaseSerializer) -> None:
        ranking = serializer.instance
        assert isinstance(ranking, Ranking)
        for field_name, value in serializer.validated_data.items():
            setattr(ranking, field_name, value)
        save_ranking(ranking, self.user)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(["get"], detail=True)
    def result(self, request: Request, **kwargs: object) -> Response:
        """The result from the current data."""
        return Response(get_current_edition(self.get_object()).result.to_json_object())

    @extend_schema(request=None, responses={201: PublicationSerializer})
    @action(["post"], detail=True)
    def publish(self, request: Request, **kwargs: object) -> Response:
        """Store the current data and result as a new, immutable edition."""
        return Response(PublicationSerializer(publish_ranking(self.get_object(), self.user)).data, status=201)

    @extend_schema(responses=PublicationSerializer(many=True))
    @action(["get"], detail=True)
    def editions(self, request: Request, **kwargs: object) -> Response:
        """The published editions, newest first."""
        page = self.paginate_queryset(self.get_object().publications.all())
        return self.get_paginated_response(PublicationSerializer(page, many=True).data)
