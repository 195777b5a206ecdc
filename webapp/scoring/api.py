"""The API of scoring rounds, which the scoring page also uses."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.core.api import FiniteFloatField, validate_data
from webapp.scoring.models import Presentation, Round
from webapp.scoring.selectors.rounds import list_presentations
from webapp.scoring.services.rounds import record_answer
from webapp.studies.access import Permission
from webapp.studies.api.base import StudyViewSet


class RoundSerializer(serializers.ModelSerializer):
    of_regions = serializers.BooleanField(source="scores_regions", required=False)
    consensus = serializers.BooleanField(source="is_consensus", required=False)

    class Meta:
        model = Round
        fields = ["id", "attribute", "name", "of_regions", "consensus", "created_at", "closed_at"]


@extend_schema_serializer(component_name="Picture")
class PresentationSerializer(serializers.ModelSerializer):
    """Nothing here says which photo it is."""

    region_label = serializers.CharField(source="region.label.name", default="")

    class Meta:
        model = Presentation
        fields = ["position", "region_label", "value", "answered_at"]


class AnswerSerializer(serializers.Serializer):
    position = serializers.IntegerField(min_value=1, max_value=10**9)
    value = FiniteFloatField(allow_null=True, help_text="Null when the image cannot be judged.")


class RoundViewSet(mixins.ListModelMixin, StudyViewSet):
    """Blind scoring rounds. An open round's answers are visible only to whoever gave them."""

    queryset = Round.objects.filter(attribute__deletion=None)
    serializer_class = RoundSerializer
    write_permission = Permission.ANNOTATE

    def _list_user_presentations(self) -> QuerySet[Presentation]:
        presentations = list_presentations(self.get_object(), self.user)
        return presentations.select_related("region__label").defer("region__geometry")

    @extend_schema(responses=PresentationSerializer(many=True))
    @action(["get"], detail=True, pagination_class=None)
    def pictures(self, request: Request, **kwargs: object) -> Response:
        return Response(PresentationSerializer(self._list_user_presentations(), many=True).data)

    @extend_schema(request=AnswerSerializer, responses=PresentationSerializer)
    @action(["post"], detail=True)
    def answer(self, request: Request, **kwargs: object) -> Response:
        presentations = self._list_user_presentations()
        params = validate_data(AnswerSerializer, request.data)
        presentation = get_object_or_404(presentations, position=params["position"])
        record_answer(presentation, params["value"])
        return Response(PresentationSerializer(presentation).data)
