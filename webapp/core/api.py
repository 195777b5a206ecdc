"""Error handling, validation and serializer fields shared by every API endpoint."""

from typing import Any

from django.core.exceptions import ValidationError as ModelValidationError
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from foodqc import limits
from foodqc.errors import FoodQCError

MAX_ID = 2**62
"""The largest identifier that a request may name. Every supported database can compare it with a key."""
MAX_ID_COUNT = 20_000


def handle_api_exception(error: Exception, context: dict[str, object]) -> Response | None:
    """Respond with status 400 to a `FoodQCError` or a model's `ValidationError`, and leave the rest to DRF."""
    if isinstance(error, FoodQCError):
        error = ParseError(str(error))
    elif isinstance(error, ModelValidationError):
        error = serializers.ValidationError(serializers.as_serializer_error(error))
    return exception_handler(error, context)


def validate_data(serializer_class: type[serializers.Serializer], data: object, **context: object) -> dict[str, Any]:
    """Return `data` as validated by `serializer_class`, or raise DRF's `ValidationError`."""
    serializer = serializer_class(data=data, context=context)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


class FiniteFloatField(serializers.FloatField):
    """A float whose magnitude is below `limits.NUMBER`, which excludes NaN and infinity."""

    def to_internal_value(self, data: float | str) -> float:
        value = super().to_internal_value(data)
        if not abs(value) < limits.NUMBER:
            self.fail("invalid")
        return value


class IdListField(serializers.ListField):
    """A list of at most `MAX_ID_COUNT` record identifiers."""

    child = serializers.IntegerField(min_value=1, max_value=MAX_ID)

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=MAX_ID_COUNT, **options)
