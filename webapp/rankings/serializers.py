"""Serializers of rankings. The edit page and the API validate a definition with the same `RankingSerializer`."""

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from foodqc.stats.post_hoc import DEFAULT_POST_HOC_TEST, POST_HOC_TESTS
from webapp.core.api import FiniteFloatField
from webapp.rankings.models import Publication, Ranking
from webapp.studies.models import Direction


class CriterionSerializer(serializers.Serializer):
    key = serializers.CharField(
        max_length=250, help_text="A metric's key from `sources`, or `panel:` and a panel attribute's id."
    )
    direction = serializers.ChoiceField(Direction.values)
    target = FiniteFloatField(default=None, allow_null=True)
    weight = FiniteFloatField(default=1, min_value=0)


class RankingSerializer(serializers.ModelSerializer):
    criteria = serializers.ListField(child=CriterionSerializer(), max_length=100)

    class Meta:
        model = Ranking
        fields = ["id", "name", "criteria", "fit_to"]


class PublicationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Publication
        fields = ["number", "name", "at", "result", "evidence"]
        extra_kwargs = {"at": {"source": "created_at"}, "evidence": {"source": "inputs"}}


@extend_schema_serializer(component_name="Source")
class MetricSourceSerializer(serializers.Serializer):
    key = serializers.CharField()
    group = serializers.CharField()
    heading = serializers.CharField()
    direction = serializers.CharField()


class SourceRankingQuerySerializer(serializers.Serializer):
    by = serializers.CharField(help_text="A metric's key from `sources`.", source="source_key")
    direction = serializers.ChoiceField(["higher", "lower"], required=False)
    test = serializers.ChoiceField(list(POST_HOC_TESTS), default=DEFAULT_POST_HOC_TEST, source="post_hoc_test")


@extend_schema_serializer(component_name="Place")
class ProductRankSerializer(serializers.Serializer):
    product = serializers.CharField()
    samples = serializers.IntegerField(source="sample_count")
    mean = serializers.FloatField()
    se = serializers.FloatField(allow_null=True, source="standard_error")
    low = serializers.FloatField(allow_null=True)
    high = serializers.FloatField(allow_null=True)
    letters = serializers.CharField()
    best_place = serializers.IntegerField(source="best_rank")
    worst_place = serializers.IntegerField(source="worst_rank")
