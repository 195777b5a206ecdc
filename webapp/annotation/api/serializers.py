"""Serializers of the annotation API. Their class names are the schema's component names."""

from rest_framework import serializers

from foodqc.formats.annotations.writing import EXPORT_FORMATS
from webapp.annotation.models import Annotation, Label, Revision
from webapp.core.api import FiniteFloatField, IdListField
from webapp.studies.api.base import StudyRelatedField
from webapp.studies.models import Image

_GEOMETRY_HELP = "GeoJSON MultiPolygon coordinates in pixels: x to the right, y down."


def _build_point_field() -> serializers.ListField:
    return serializers.ListField(child=FiniteFloatField(), min_length=2, max_length=2)


def _build_box_field(*, is_optional: bool) -> serializers.ListField:
    return serializers.ListField(
        child=FiniteFloatField(),
        min_length=4,
        max_length=4,
        required=not is_optional,
        allow_null=is_optional,
        help_text="Left, top, right and bottom, in pixels.",
    )


class LabelSerializer(serializers.ModelSerializer):
    class Meta:
        model = Label
        fields = ["id", "name", "number", "colour", "archived"]
        read_only_fields = ["number"]
        extra_kwargs = {"colour": {"required": False}}


class AnnotationSerializer(serializers.ModelSerializer):
    image = StudyRelatedField(queryset=Image.objects.all())
    author: serializers.Field = serializers.StringRelatedField()

    class Meta:
        model = Annotation
        fields = ["id", "image", "author", "status", "revision", "chosen", "comment"]
        read_only_fields = ["status", "revision", "comment"]
        extra_kwargs = {"chosen": {"source": "is_ground_truth", "read_only": True}}
        validators = ()


class NavigationSerializer(serializers.Serializer):
    previous = serializers.IntegerField(source="previous_id")
    next = serializers.IntegerField(source="next_id")
    next_to_do = serializers.IntegerField(source="next_pending_id")
    others_to_do = serializers.IntegerField(source="pending_count")


class EditSerializer(serializers.Serializer):
    uid = serializers.CharField(max_length=40, help_text="An identifier that the client assigns.")
    label = serializers.IntegerField(required=False)  # type: ignore[assignment]
    outline = serializers.JSONField(
        required=False, allow_null=True, help_text=f"{_GEOMETRY_HELP} Null deletes the region."
    )


class SaveSerializer(serializers.Serializer):
    base = serializers.IntegerField(
        source="base_revision", min_value=0, max_value=10**9, help_text="The revision that you edited."
    )
    token = serializers.CharField(
        max_length=40,
        required=False,
        help_text="An idempotency key: a repeated save with the same token is applied once.",
    )
    edits = EditSerializer(many=True)


class SavedSerializer(serializers.Serializer):
    revision = serializers.IntegerField()
    refused = serializers.CharField(source="rejection_reason")
    repaired = EditSerializer(source="repaired_edits", many=True)


class SubmitSerializer(serializers.Serializer):
    revision = serializers.IntegerField(help_text="The revision that you mean to submit.")
    nothing_here = serializers.BooleanField(source="confirm_empty", default=False)


class ReviewSerializer(serializers.Serializer):
    accept = serializers.BooleanField()
    comment = serializers.CharField(default="", allow_blank=True, max_length=2000)


class RevisionSerializer(serializers.ModelSerializer):
    user: serializers.Field = serializers.StringRelatedField(allow_null=True)

    class Meta:
        model = Revision
        fields = ["id", "number", "summary", "user", "at"]
        extra_kwargs = {"at": {"source": "created_at"}}


class RestoreSerializer(serializers.Serializer):
    id = serializers.IntegerField(min_value=1, max_value=2**62, help_text="The `id` of a revision in `history`.")


class AssignmentSerializer(serializers.Serializer):
    experts = serializers.ListField(child=serializers.CharField(), min_length=1, help_text="Usernames.")
    images = IdListField(required=False, help_text="The default is every image.")
    each = serializers.IntegerField(source="experts_per_image", default=1, min_value=1, help_text="Experts per image.")


class SuggestSerializer(serializers.Serializer):
    view = _build_box_field(is_optional=False)
    include = serializers.ListField(child=_build_point_field(), default=list, max_length=50)
    exclude = serializers.ListField(child=_build_point_field(), default=list, max_length=50)
    box = _build_box_field(is_optional=True)


class SuggestionSerializer(serializers.Serializer):
    state = serializers.CharField()
    reason = serializers.CharField(source="disabled_reason")
    outline = serializers.JSONField(source="coordinates")


class GeometrySerializer(serializers.Serializer):
    operation = serializers.ChoiceField(["cut", "split", "merge"])
    outlines = serializers.ListField(
        child=serializers.JSONField(), min_length=1, max_length=1000, help_text=_GEOMETRY_HELP
    )
    stroke = serializers.ListField(
        child=_build_point_field(), default=list, max_length=20_000, help_text="The hole or the line."
    )


class ExportSerializer(serializers.Serializer):
    format = serializers.ChoiceField(list(EXPORT_FORMATS))
    unfinished = serializers.BooleanField(default=False)
