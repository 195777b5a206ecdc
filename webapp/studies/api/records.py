"""The API endpoints of a study's records and their history. Docstrings appear in the API schema."""

from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.core.api import validate_data
from webapp.studies import filters
from webapp.studies.api.base import StudyViewSet
from webapp.studies.api.serializers import (
    AssignImagesSerializer,
    ChangeCountSerializer,
    ChangeSerializer,
    build_record_serializer,
)
from webapp.studies.models import Attribute, Change, Image, Product, Reading, Record, Sample, Score
from webapp.studies.responses import build_original_response
from webapp.studies.services.assignment import assign_images
from webapp.studies.services.raters import get_or_create_rater
from webapp.studies.services.records import delete_records, save_record, undo_deletion


class RecordViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.UpdateModelMixin, StudyViewSet):
    def perform_update(self, serializer: serializers.BaseSerializer) -> None:
        record = serializer.instance
        assert isinstance(record, Record)
        record.study = self.study  # This instance carries the user's roles.
        for field_name, value in serializer.validated_data.items():
            setattr(record, field_name, value)
        save_record(record, self.user)

    @extend_schema(responses={200: ChangeSerializer})
    def destroy(self, request: Request, **kwargs: object) -> Response:
        """Deletes the record and its dependants. The change that is returned can be undone."""
        records = self.get_queryset().filter(pk=self.get_object().pk)
        change = delete_records(self.study, records, self.user)
        return Response(ChangeSerializer(change).data)


class CreatableRecordViewSet(mixins.CreateModelMixin, RecordViewSet):
    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        record = self.get_queryset().model(study=self.study, **serializer.validated_data)
        if isinstance(record, Score):
            record.rater = get_or_create_rater(self.study, self.user)
        save_record(record, self.user)
        serializer.instance = record


class ProductViewSet(CreatableRecordViewSet):
    """Brands, recipes or treatments."""

    queryset = Product.objects.select_related("created_by")
    serializer_class = build_record_serializer("products")
    filterset_class = filters.ProductFilter


class SampleViewSet(CreatableRecordViewSet):
    """Specimens or lots of a product."""

    queryset = Sample.objects.select_related("created_by")
    serializer_class = build_record_serializer("samples")
    filterset_class = filters.SampleFilter


class AttributeViewSet(CreatableRecordViewSet):
    """Properties that raters score or an instrument measures."""

    queryset = Attribute.objects.select_related("created_by")
    serializer_class = build_record_serializer("attributes")
    filterset_class = filters.AttributeFilter


class ScoreViewSet(CreatableRecordViewSet):
    """Scores of images and regions. You are the rater of a score that you create; import other raters' scores."""

    queryset = Score.objects.select_related("created_by", "rater")
    serializer_class = build_record_serializer("scores", "region", rater=serializers.StringRelatedField())
    filterset_class = filters.ScoreFilter


class ReadingViewSet(CreatableRecordViewSet):
    """Instrument readings of samples."""

    queryset = Reading.objects.select_related("created_by")
    serializer_class = build_record_serializer("readings")
    filterset_class = filters.ReadingFilter


class ImageViewSet(RecordViewSet):
    """Images are added through `imports`."""

    queryset = Image.objects.select_related("created_by")
    serializer_class = build_record_serializer("images", "path", "sha256", "size_bytes", "width", "height")
    filterset_class = filters.ImageFilter

    @extend_schema(request=AssignImagesSerializer, responses=ChangeCountSerializer)
    @action(["post"], detail=False)
    def assign(self, request: Request, **kwargs: object) -> Response:
        """Set the product, sample, scale or split of many images."""
        values = validate_data(AssignImagesSerializer, request.data)
        images = self.study.images.filter(pk__in=values.pop("images"))
        return Response({"changes": assign_images(self.study, images, self.user, **values)})

    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    @action(["get"], detail=True)
    def original(self, request: Request, **kwargs: object) -> FileResponse:
        """The file as it was uploaded."""
        return build_original_response(self.get_object())


class ChangeViewSet(mixins.ListModelMixin, StudyViewSet):
    """The study's history, newest first."""

    queryset = Change.objects.select_related("user")
    serializer_class = ChangeSerializer
    filterset_fields = ["action", "kind"]

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def undo(self, request: Request, **kwargs: object) -> Response:
        """Restore the records that this change deleted."""
        change = self.get_object()
        undo_deletion(self.study, change, self.user)
        return Response(ChangeSerializer(change).data)
