"""Serializers of the import API. The review page validates its options with the same ones."""

from rest_framework import serializers

from foodqc.formats.study_sheets import ROLE_LABELS
from webapp.core.api import FiniteFloatField
from webapp.imports.models import Upload
from webapp.studies.models.validators import validate_scale

ENCODING_LABELS = {
    "": "As detected",
    "utf-8-sig": "UTF-8",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "cp932": "Japanese",
    "cp949": "Korean",
}
DECIMAL_MARK_LABELS = {"": "As detected", ".": "Point (1.5)", ",": "Comma (1,5)"}
DATE_ORDER_LABELS = {"": "As detected", "dmy": "Day first", "mdy": "Month first"}


class UploadSerializer(serializers.ModelSerializer):
    review_url = serializers.CharField(source="get_absolute_url", read_only=True)

    class Meta:
        model = Upload
        fields = ["id", "review_url"]


class StagedFileSerializer(serializers.Serializer):
    file = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),
        min_length=1,
        help_text="A photo, a table or a ZIP. Repeat it for more.",
    )
    path = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        default=list,
        help_text="Each file's path with folders. The default is its name.",
    )


class TableOptionsSerializer(serializers.Serializer):
    sheet = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    header_row = serializers.IntegerField(required=False, allow_null=True, min_value=1)
    decimal = serializers.ChoiceField(list(DECIMAL_MARK_LABELS), required=False)
    date_order = serializers.ChoiceField(list(DATE_ORDER_LABELS), required=False)
    encoding = serializers.ChoiceField(list(ENCODING_LABELS), required=False)
    columns = serializers.DictField(
        child=serializers.ChoiceField(list(ROLE_LABELS)), required=False, help_text="Roles by column name."
    )


class ImportOptionsSerializer(serializers.Serializer):
    naming = serializers.CharField(
        required=False, allow_blank=True, max_length=200, help_text="A pattern such as `{product}/{sample}/*`."
    )
    px_per_mm = FiniteFloatField(required=False, allow_null=True, validators=[validate_scale])
    estimate_with = serializers.IntegerField(
        required=False, allow_null=True, min_value=1, max_value=2**62, help_text="A model version's `id`."
    )
    labels = serializers.CharField(required=False, allow_blank=True, help_text="Mask classes, as `1=fat,2=lean`.")
    replace = serializers.BooleanField(
        required=False, help_text="Replace outlines imported earlier, instead of adding."
    )
    tables = serializers.DictField(
        child=TableOptionsSerializer(), required=False, help_text="By the table's path, or `*` for all."
    )
