"""The endpoints of an assessor's device. The secret in the link is the only credential."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, authentication_classes, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from webapp.core.api import FiniteFloatField, validate_data
from webapp.panels.selectors.ballots import build_ballot, get_assignment_by_secret
from webapp.panels.services.responses import record_answer
from webapp.panels.test_types.registry import get_test_type


class BallotAnswerSerializer(serializers.Serializer):
    """One answer. A forced choice has only `code`."""

    code = serializers.CharField(max_length=3)
    question = serializers.IntegerField(default=None, min_value=1, max_value=2**62, source="descriptor_id")
    value = FiniteFloatField(default=None)


@login_not_required
@never_cache
def show_ballot(request: HttpRequest, secret: str) -> HttpResponse:
    """Render the ballot of the assessor whose link contains `secret`."""
    assignment = get_assignment_by_secret(secret)
    test_type = get_test_type(assignment.panel)
    context = {
        "assignment": assignment,
        "test_type": test_type,
        "ballot": build_ballot(assignment, test_type.is_forced_choice),
    }
    return render(request, "panels/ballot.html", context)


@extend_schema(exclude=True)
@api_view(["POST"])
@authentication_classes([])
@permission_classes([])
def submit_answer(request: Request, secret: str) -> Response:
    """Store one answer. Repeating a request has no further effect."""
    record_answer(get_assignment_by_secret(secret), **validate_data(BallotAnswerSerializer, request.data))
    return Response({})
