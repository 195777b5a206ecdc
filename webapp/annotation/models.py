"""Labels, annotations with their revision history, and the embeddings that assisted segmentation uses."""

import json
from functools import cached_property

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from shapely import MultiPolygon

from foodqc import limits
from foodqc.assist.prompts import Box
from foodqc.regions.shapes import from_coordinates
from webapp.accounts.models import User
from webapp.studies.models import Image, Rater, Study

MAX_LABEL_NUMBER = 65535


class Label(models.Model):
    """A class of regions in one study."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="labels")
    name = models.CharField(max_length=limits.NAME_LENGTH)
    key = models.TextField()
    number = models.PositiveIntegerField(validators=[MinValueValidator(1), MaxValueValidator(MAX_LABEL_NUMBER)])
    """The label's pixel value in a mask."""
    colour = models.CharField(
        max_length=7, validators=[RegexValidator(r"^#[0-9a-fA-F]{6}\Z", "Use a colour like #ffcc00.")]
    )
    archived = models.BooleanField(default=False)
    """An archived label is not offered for new regions. Labels are never deleted, so an open editor can always save."""

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint("study", "key", name="one_label_per_name"),
            models.UniqueConstraint("study", "number", name="one_label_per_number"),
        ]

    def __str__(self) -> str:
        return self.name


class AnnotationStatus(models.TextChoices):
    OPEN = "open", "To do"
    RETURNED = "returned"
    SUBMITTED = "submitted"
    ACCEPTED = "accepted"


UNFINISHED_STATUSES = (AnnotationStatus.OPEN, AnnotationStatus.RETURNED)
_BADGE_COLOURS: dict[str, str] = {
    AnnotationStatus.RETURNED: "orange",
    AnnotationStatus.SUBMITTED: "blue",
    AnnotationStatus.ACCEPTED: "green",
}


class Annotation(models.Model):
    """One author's regions on one image. Assigning an image creates an empty annotation."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="annotations")
    author = models.ForeignKey(Rater, models.PROTECT, related_name="annotations")
    status = models.CharField(max_length=10, choices=AnnotationStatus, default=AnnotationStatus.OPEN)
    revision = models.PositiveIntegerField(default=0)
    is_ground_truth = models.BooleanField(default=False)
    """Whether training, measurement and export use this annotation of the image."""
    comment = models.TextField(blank=True)
    """The latest review comment."""
    submitted_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint("image", "author", name="one_annotation_per_author"),
            models.UniqueConstraint(
                "image", condition=models.Q(is_ground_truth=True), name="one_ground_truth_per_image"
            ),
        ]
        indexes = [models.Index(fields=["author", "status", "id"])]

    def __str__(self) -> str:
        return f"outlines of {self.image} by {self.author}"

    @property
    def is_editable(self) -> bool:
        return self.status in UNFINISHED_STATUSES

    @property
    def badge_colour(self) -> str:
        return _BADGE_COLOURS.get(self.status, "secondary")

    def get_regions(self, revision: int | None = None) -> models.QuerySet[Region]:
        """Return the regions as of revision number `revision`, or the current regions if it is None."""
        if revision is None:
            return self.regions.filter(removed_in_revision=None)
        return self.regions.filter(added_in_revision__lte=revision).exclude(removed_in_revision__lte=revision)


class Region(models.Model):
    """One version of a labelled polygon. An edit marks its row as removed and adds a row with the same `uid`."""

    annotation = models.ForeignKey(Annotation, models.CASCADE, related_name="regions")
    uid = models.CharField(max_length=40)
    label = models.ForeignKey(Label, models.PROTECT, related_name="regions")
    geometry = models.TextField()
    """GeoJSON MultiPolygon coordinates in pixels, stored as text so that responses can include them unparsed."""
    vertex_count = models.PositiveIntegerField()
    area_px = models.FloatField()
    perimeter_px = models.FloatField()
    added_in_revision = models.PositiveIntegerField()
    removed_in_revision = models.PositiveIntegerField(null=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.label.name

    @cached_property
    def shape(self) -> MultiPolygon:
        return from_coordinates(json.loads(self.geometry))


class Revision(models.Model):
    """An entry in an annotation's history: an applied save, or a rejected one that can be restored."""

    annotation = models.ForeignKey(Annotation, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField(null=True)
    """None for a rejected save, whose `edits` are relative to `base_revision`."""
    base_revision = models.PositiveIntegerField()
    edits = models.JSONField(null=True)
    token = models.CharField(max_length=40, blank=True)
    """The client's idempotency key: a save that is sent twice is applied once."""
    summary = models.CharField(max_length=300)
    user = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.summary


class Embedding(models.Model):
    """The encoder features of one window of an image, either stored or requested."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="embeddings")
    left = models.PositiveIntegerField()
    top = models.PositiveIntegerField()
    right = models.PositiveIntegerField()
    bottom = models.PositiveIntegerField()
    is_ready = models.BooleanField(default=False)
    is_urgent = models.BooleanField(default=False)
    """True if a user is waiting for it, False if it is prefetched."""
    requested_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint("image", "left", "top", "right", "bottom", name="one_embedding_per_window")
        ]

    def __str__(self) -> str:
        return "-".join(map(str, self.box))

    @property
    def box(self) -> Box:
        return Box(self.left, self.top, self.right, self.bottom)

    @property
    def storage_name(self) -> str:
        return self.image.get_derived_storage_name(f"{self.image_id}-sam-{self}")
