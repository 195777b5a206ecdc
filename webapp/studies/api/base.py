"""Base classes for the API of every app that has endpoints under a study."""

import django_filters
from django.db.models import QuerySet
from rest_framework import serializers, viewsets
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from webapp.accounts.authentication import get_authenticated_user
from webapp.accounts.models import User
from webapp.core.api import MAX_ID
from webapp.studies.access import Permission, authorize_request
from webapp.studies.models import Study


class StudyViewSet(viewsets.GenericViewSet):
    """An endpoint under `/api/studies/{study}/`. It reads and writes only that study's rows."""

    read_permission = Permission.VIEW
    write_permission = Permission.EDIT
    study_field = "study"
    """The lookup from the queryset's model to its study."""
    lookup_value_converter = "int"
    study: Study

    def initial(self, request: Request, *args: object, **kwargs: object) -> None:
        super().initial(request, *args, **kwargs)
        permission = self.read_permission if request.method in SAFE_METHODS else self.write_permission
        self.study = authorize_request(request, self.kwargs["study"], permission)

    @property
    def user(self) -> User:
        return get_authenticated_user(self.request)

    def get_queryset(self) -> QuerySet:
        queryset = super().get_queryset()
        if getattr(self, "swagger_fake_view", False):  # Schema generation has no study.
            return queryset.none()
        return queryset.filter(**{self.study_field: self.study})


class IdFilterSet(django_filters.FilterSet):
    """The base of filter sets whose relations are declared with `build_id_filter`."""


def build_id_filter(help_text: str | None = None) -> django_filters.NumberFilter:
    """Return a filter by identifier. Unlike a model choice, it cannot reveal that another study has the identifier."""
    options = {"help_text": help_text} if help_text else {}
    return django_filters.NumberFilter(decimal_places=0, min_value=0, max_value=MAX_ID, **options)


class StudyRelatedField(serializers.PrimaryKeyRelatedField):
    """An identifier in a request's body, which must name a record of the request's study."""

    def get_queryset(self) -> QuerySet | None:
        queryset = super().get_queryset()
        return None if queryset is None else queryset.filter(study=self.context["request"].study)
