"""The API endpoint of studies."""

from django.db.models import QuerySet
from rest_framework import mixins, serializers, viewsets
from rest_framework.permissions import SAFE_METHODS

from webapp.accounts.authentication import get_authenticated_user
from webapp.studies.access import Permission, get_authorized_study, list_user_studies, require_study_creator
from webapp.studies.api.serializers import StudySerializer
from webapp.studies.models import Study
from webapp.studies.services.studies import create_study, update_study


class UserStudyViewSet(
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    viewsets.GenericViewSet,
):
    """The studies that you are a member of. Other endpoints identify a study by its `slug`."""

    queryset = Study.objects.none()
    serializer_class = StudySerializer
    lookup_field = "slug"
    lookup_url_kwarg = "study"

    def get_queryset(self) -> QuerySet[Study]:
        return list_user_studies(get_authenticated_user(self.request))

    def get_object(self) -> Study:
        permission = Permission.MEMBER if self.request.method in SAFE_METHODS else Permission.MANAGE
        return get_authorized_study(get_authenticated_user(self.request), self.kwargs["study"], permission)

    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        user = get_authenticated_user(self.request)
        require_study_creator(user)
        serializer.instance = create_study(Study(**serializer.validated_data), user)

    def perform_update(self, serializer: serializers.BaseSerializer) -> None:
        study = serializer.instance
        assert isinstance(study, Study)
        for field_name in serializer.validated_data.keys() - {"template"}:
            setattr(study, field_name, serializer.validated_data[field_name])
        update_study(study, get_authenticated_user(self.request))
