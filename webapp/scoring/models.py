"""Blind scoring rounds, their presentations, and reference images."""

from django.db import models

from webapp.accounts.models import User
from webapp.annotation.models import Region
from webapp.studies.models import Attribute, Image, Study
from webapp.studies.models.validators import validate_finite


class Round(models.Model):
    """Blind scoring of one attribute. Its answers become visible scores when it closes."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="rounds")
    attribute = models.ForeignKey(Attribute, models.PROTECT, related_name="rounds")
    name = models.CharField(max_length=60)
    scores_regions = models.BooleanField(default=False)
    """True if single regions are scored, False if whole images are."""
    is_consensus = models.BooleanField(default=False)
    """Whether one user enters the values that a group agrees on."""
    created_at = models.DateTimeField(auto_now_add=True)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.attribute}: {self.name}"


class Presentation(models.Model):
    """One image or region presented to one rater, at a random position and in a random orientation."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="presentations")
    user = models.ForeignKey(User, models.PROTECT)
    position = models.PositiveIntegerField()
    image = models.ForeignKey(Image, models.CASCADE)
    region = models.ForeignKey(Region, models.PROTECT, null=True)
    orientation = models.PositiveSmallIntegerField()
    value = models.FloatField(null=True)
    answered_at = models.DateTimeField(null=True)
    """If this is set and `value` is None, the rater could not judge the image."""

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint("round", "user", "position", name="one_presentation_per_position")]

    def __str__(self) -> str:
        return f"Presentation {self.position}"


class ReferenceImage(models.Model):
    """An image that illustrates one value of an attribute's scale. New rounds exclude it."""

    attribute = models.ForeignKey(Attribute, models.CASCADE, related_name="references")
    image = models.ForeignKey(Image, models.CASCADE)
    value = models.FloatField(validators=[validate_finite])

    class Meta:
        ordering = ["value"]

    def __str__(self) -> str:
        return f"{self.attribute} {self.value:g}"
