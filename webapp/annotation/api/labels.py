"""The API of a study's labels."""

from rest_framework import mixins, serializers

from webapp.annotation.api.serializers import LabelSerializer
from webapp.annotation.models import Label
from webapp.annotation.services.labels import add_label, update_label
from webapp.studies.access import Permission
from webapp.studies.api.base import StudyViewSet


class LabelViewSet(mixins.ListModelMixin, mixins.CreateModelMixin, mixins.UpdateModelMixin, StudyViewSet):
    """Labels are archived, never deleted."""

    queryset = Label.objects.all()
    serializer_class = LabelSerializer
    write_permission = Permission.ANNOTATE

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        serializer.instance = add_label(self.study, serializer.validated_data["name"], self.user)
        self.perform_update(serializer)

    def perform_update(self, serializer: serializers.BaseSerializer) -> None:
        label = serializer.instance
        assert isinstance(label, Label)
        for field, value in serializer.validated_data.items():
            setattr(label, field, value)
        update_label(label, self.user)
