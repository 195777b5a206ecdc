"""Serializers of studies, records and changes. Their docstrings appear in the API schema."""

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from foodqc import limits
from webapp.core.api import FiniteFloatField, IdListField
from webapp.studies.api.base import StudyRelatedField
from webapp.studies.listings import RECORD_LISTINGS
from webapp.studies.models import Change, Image, Study
from webapp.studies.models.validators import validate_scale
from webapp.studies.presets import STUDY_TEMPLATES


class StudySerializer(serializers.ModelSerializer):
    template = serializers.ChoiceField(list(STUDY_TEMPLATES), required=False, help_text="Used only when creating.")
    generated = serializers.BooleanField(source="is_synthetic", read_only=True)

    class Meta:
        model = Study
        fields = ["slug", "name", "description", "template", "px_per_mm", "generated", "created_at"]
        read_only_fields = ["slug"]


class RecordSerializer(serializers.ModelSerializer):
    serializer_related_field = StudyRelatedField
    created_by: serializers.Field = serializers.StringRelatedField(allow_null=True)


def build_record_serializer(
    kind: str, *read_only_fields: str, **declared_fields: serializers.Field
) -> type[RecordSerializer]:
    """Return the serializer for `RECORD_LISTINGS[kind]`, with its editable fields and the additional ones given."""
    listing = RECORD_LISTINGS[kind]
    fields = ["id", *listing.editable_fields, *read_only_fields, *declared_fields, "created_by", "created_at"]
    # No uniqueness validators: `save_record` validates under the study's lock.
    meta = type("Meta", (), {"model": listing.model, "fields": fields, "validators": []})
    return type(f"{listing.model.__name__}Serializer", (RecordSerializer,), {"Meta": meta, **declared_fields})


class ChangeSerializer(serializers.ModelSerializer):
    user: serializers.Field = serializers.StringRelatedField(allow_null=True)

    class Meta:
        model = Change
        fields = ["id", "at", "user", "action", "summary", "kind", "record_id", "before", "after", "undone"]
        extra_kwargs = {"at": {"source": "created_at"}}


@extend_schema_serializer(component_name="Assign")
class AssignImagesSerializer(serializers.Serializer):
    images = IdListField()
    product = serializers.CharField(
        required=False, max_length=limits.NAME_LENGTH, help_text="A name. It is created if new."
    )
    sample = serializers.CharField(
        required=False, max_length=limits.NAME_LENGTH, help_text="A name. It is created if new."
    )
    px_per_mm = FiniteFloatField(required=False, allow_null=True, validators=[validate_scale])
    split = serializers.ChoiceField(Image.Split.choices, required=False, allow_blank=True)


@extend_schema_serializer(component_name="Assigned")
class ChangeCountSerializer(serializers.Serializer):
    changes = serializers.IntegerField()
