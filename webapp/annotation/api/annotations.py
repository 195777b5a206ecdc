"""The API of annotations, which the editor also uses."""

import json
from collections.abc import Sequence

import django_filters
import numpy as np
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from shapely import MultiPolygon

from foodqc.assist.prompts import Box, Prompt
from foodqc.errors import FoodQCError
from foodqc.regions import shapes
from webapp.annotation.api import serializers
from webapp.annotation.models import Annotation
from webapp.annotation.selectors import annotations as selectors
from webapp.annotation.selectors.regions import serialize_regions
from webapp.annotation.services import editing, workflow
from webapp.annotation.services.assist import suggest_geometry
from webapp.annotation.services.embeddings import prefetch_embeddings
from webapp.core.api import validate_data
from webapp.studies.access import Permission, list_members_with_permission, require_permission
from webapp.studies.api.base import IdFilterSet, StudyViewSet, build_id_filter
from webapp.studies.api.serializers import ChangeCountSerializer
from webapp.studies.models import Image
from webapp.studies.renditions import build_viewer_source

_PREFETCH_COUNT = 3


def _clip_points(image: Image, points: Sequence[Sequence[float]]) -> list[tuple[float, float]]:
    clipped_points = np.clip(np.reshape(points, (-1, 2)), 0, (image.width, image.height))
    return [(x, y) for x, y in clipped_points.tolist()]


def _clip_box(image: Image, edges: Sequence[float]) -> Box:
    """Return the box with opposite corners `edges[:2]` and `edges[2:]`, clipped to `image`."""
    corners = _clip_points(image, [edges[:2], edges[2:]])
    return Box(*np.sort(corners, axis=0).ravel().tolist())


def _apply_geometry_operation(
    operation: str, geometries: Sequence[MultiPolygon], stroke: list[list[float]]
) -> list[list[MultiPolygon]]:
    """Return the pieces that replace each of `geometries`. The result of a merge replaces the first."""
    if operation == "merge":
        return [[shapes.merge_geometries(geometries)], *([] for _ in geometries[1:])]
    if operation == "cut":
        hole = shapes.create_polygon(stroke)
        return [[shapes.subtract_geometry(geometry, hole)] for geometry in geometries]
    return [shapes.split_geometry(geometry, stroke) for geometry in geometries]


class AnnotationFilterSet(IdFilterSet):
    image = build_id_filter()
    chosen = django_filters.BooleanFilter(field_name="is_ground_truth")  # The name is part of the released API.

    class Meta:
        model = Annotation
        fields = ["status"]


class AnnotationViewSet(mixins.ListModelMixin, StudyViewSet):
    """One person's outlines of one image. Others' are hidden on an image until you submit your own."""

    queryset = Annotation.objects.none()
    serializer_class = serializers.AnnotationSerializer
    filterset_class = AnnotationFilterSet
    write_permission = Permission.ANNOTATE

    def get_queryset(self) -> QuerySet[Annotation]:
        if getattr(self, "swagger_fake_view", False):
            return Annotation.objects.none()
        return selectors.list_visible_annotations(self.study, self.user).select_related("author", "image__study")

    def _get_authored_object(self) -> Annotation:
        annotation = self.get_object()
        selectors.require_author(annotation, self.user)
        return annotation

    def _serialize_state(self, annotation: Annotation) -> dict[str, object]:
        navigation = selectors.get_navigation(self.study, self.user, annotation)
        return {
            **serializers.AnnotationSerializer(annotation).data,
            **serializers.NavigationSerializer(navigation).data,
        }

    def _build_state_response(self) -> Response:
        """Reload the annotation and return its state."""
        return Response(self._serialize_state(self.get_object()))

    def create(self, request: Request, **kwargs: object) -> Response:
        """Your own annotation of an image, which is created if you have none."""
        image = validate_data(serializers.AnnotationSerializer, request.data, request=request)["image"]
        annotation = workflow.get_or_create_annotation(self.study, image, self.user)
        return Response(serializers.AnnotationSerializer(annotation).data, status=201)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def retrieve(self, request: Request, **kwargs: object) -> HttpResponse:
        """With its `regions`. Add `?editing` to have very detailed outlines simplified."""
        # The revision is read before the regions, so a concurrent save can only make the client's next save stale.
        annotation = self.get_object()
        draft = selectors.get_available_draft(annotation)
        state = self._serialize_state(annotation) | {
            "draft": draft.source_name if draft else "",
            "path": annotation.image.path,
            "photo": build_viewer_source(self.study, annotation.image),
            "labels": serializers.LabelSerializer(self.study.labels.all(), many=True).data,
        }
        regions_json = serialize_regions(annotation, simplify="editing" in request.query_params)
        # The regions are already JSON text, and are spliced in to avoid parsing them.
        return HttpResponse(f'{json.dumps(state)[:-1]},"regions":{regions_json}}}', "application/json")

    @extend_schema(
        request=serializers.SaveSerializer,
        responses={200: serializers.SavedSerializer, 409: serializers.SavedSerializer},
    )
    @action(["post"], detail=True)
    def save(self, request: Request, **kwargs: object) -> Response:
        """Stale or locked edits get 409, and are kept in the history."""
        annotation = self._get_authored_object()
        result = editing.save_edits(annotation, self.user, **validate_data(serializers.SaveSerializer, request.data))
        return Response(serializers.SavedSerializer(result).data, status=409 if result.rejection_reason else 200)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def draft(self, request: Request, **kwargs: object) -> Response:
        """Start from what a model found. It does nothing once the annotation has been edited."""
        editing.apply_draft(self._get_authored_object(), self.user)
        return self._build_state_response()

    @extend_schema(request=serializers.SubmitSerializer)
    @action(["post"], detail=True)
    def submit(self, request: Request, **kwargs: object) -> Response:
        annotation = self._get_authored_object()
        workflow.submit_annotation(annotation, self.user, **validate_data(serializers.SubmitSerializer, request.data))
        return self._build_state_response()

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def reopen(self, request: Request, **kwargs: object) -> Response:
        workflow.reopen_annotation(self.study, self._get_authored_object(), self.user)
        return self._build_state_response()

    @extend_schema(request=serializers.ReviewSerializer)
    @action(["post"], detail=True)
    def review(self, request: Request, **kwargs: object) -> Response:
        annotation = self.get_object()
        params = validate_data(serializers.ReviewSerializer, request.data)
        workflow.review_annotation(self.study, annotation, self.user, **params)
        return self._build_state_response()

    @extend_schema(responses=serializers.RevisionSerializer(many=True))
    @action(["get"], detail=True)
    def history(self, request: Request, **kwargs: object) -> Response:
        page = self.paginate_queryset(self.get_object().revisions.select_related("user").defer("edits"))
        return self.get_paginated_response(serializers.RevisionSerializer(page, many=True).data)

    @extend_schema(request=serializers.RestoreSerializer)
    @action(["post"], detail=True)
    def restore(self, request: Request, **kwargs: object) -> Response:
        annotation = self._get_authored_object()
        revision_id = validate_data(serializers.RestoreSerializer, request.data)["id"]
        editing.restore_revision(get_object_or_404(annotation.revisions, pk=revision_id), self.user)
        return self._build_state_response()

    @extend_schema(request=serializers.AssignmentSerializer, responses=ChangeCountSerializer)
    @action(["post"], detail=False)
    def assign(self, request: Request, **kwargs: object) -> Response:
        require_permission(self.study, Permission.MANAGE)
        params = validate_data(serializers.AssignmentSerializer, request.data)
        annotators = list_members_with_permission(self.study, Permission.ANNOTATE)
        experts = list(annotators.filter(username__in=params["experts"]))
        if unknown_usernames := set(params["experts"]) - {expert.username for expert in experts}:
            raise FoodQCError(f"{min(unknown_usernames)} is not an expert or owner in this study.")
        images = self.study.images.filter(pk__in=params["images"]) if "images" in params else self.study.images.all()
        assignment_count = workflow.assign_images(self.study, images, experts, params["experts_per_image"], self.user)
        return Response({"changes": assignment_count})

    @extend_schema(exclude=True)
    @action(["post"], detail=True)
    def prepare(self, request: Request, **kwargs: object) -> Response:
        """Prefetch the embeddings of this image and of the next few in the user's queue."""
        annotation = self.get_object()
        upcoming = selectors.list_upcoming_annotations(self.study, self.user, annotation).select_related("image")
        upcoming_images = [queued.image for queued in upcoming[:_PREFETCH_COUNT]]
        prefetch_embeddings(self.study, self.user, [annotation.image, *upcoming_images])
        return Response(self._serialize_state(annotation))

    @extend_schema(exclude=True)
    @action(["post"], detail=True)
    def suggest(self, request: Request, **kwargs: object) -> Response:
        """Segment the object at the given clicks or box."""
        image = self.get_object().image
        params = validate_data(serializers.SuggestSerializer, request.data)
        prompt = Prompt(
            include=_clip_points(image, params["include"]),
            exclude=_clip_points(image, params["exclude"]),
            box=_clip_box(image, params["box"]) if params.get("box") else None,
        )
        suggestion = suggest_geometry(self.study, self.user, image, _clip_box(image, params["view"]), prompt)
        return Response(serializers.SuggestionSerializer(suggestion).data)

    @extend_schema(exclude=True)
    @action(["post"], detail=False)
    def geometry(self, request: Request, **kwargs: object) -> Response:
        """Cut, split or merge geometries, and return the pieces that replace each one."""
        params = validate_data(serializers.GeometrySerializer, request.data)
        geometries = [shapes.from_coordinates(coordinates) for coordinates in params["outlines"]]
        results = _apply_geometry_operation(params["operation"], geometries, params["stroke"])
        return Response(
            [[shapes.to_coordinates(piece) for piece in pieces if not piece.is_empty] for pieces in results]
        )
