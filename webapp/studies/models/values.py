"""Attributes, and the scores and instrument readings that give their values."""

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models

from foodqc import limits
from webapp.accounts.models import User
from webapp.studies.models.history import NOT_DELETED, NamedRecord, Record
from webapp.studies.models.samples import Image, Sample
from webapp.studies.models.study import Study
from webapp.studies.models.validators import validate_finite


class Direction(models.TextChoices):
    """Which values of a metric rank best."""

    HIGHER = "higher", "Higher is better"
    LOWER = "lower", "Lower is better"
    TARGET = "target", "Nearer a target is better"


class Attribute(NamedRecord):
    """A numeric property that raters score or an instrument measures."""

    class Kind(models.TextChoices):
        SCORE = "score", "Score of a photo"
        READING = "reading", "Instrument reading of a sample"

    kind = models.CharField(max_length=10, choices=Kind, default=Kind.SCORE)
    unit = models.CharField(max_length=30, blank=True, help_text="Such as points, % or °Brix.")
    minimum = models.FloatField("lowest value", null=True, blank=True, validators=[validate_finite])
    maximum = models.FloatField("highest value", null=True, blank=True, validators=[validate_finite])
    step = models.FloatField(
        null=True,
        blank=True,
        validators=[validate_finite, MinValueValidator(1e-6)],
        help_text="For blind scoring, such as 0.5. Blank allows any value.",
    )
    direction = models.CharField(max_length=10, choices=Direction, default=Direction.HIGHER)
    target = models.FloatField(null=True, blank=True, validators=[validate_finite])
    definition = models.TextField(blank=True, max_length=2000)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint("study", "key", condition=NOT_DELETED, name="one_attribute_per_name")]

    def clean(self) -> None:
        super().clean()
        if self.minimum is not None and self.maximum is not None and self.minimum >= self.maximum:
            raise ValidationError({"maximum": "The highest value must be above the lowest."})
        if self.direction == Direction.TARGET and self.target is None:
            raise ValidationError({"target": "Give the target."})
        if self.pk:
            self._validate_stored_values()

    def _validate_stored_values(self) -> None:
        for kind, values in ((self.Kind.SCORE, self.scores), (self.Kind.READING, self.readings)):
            bounds = values.aggregate(low=models.Min("value"), high=models.Max("value"))
            if bounds["low"] is None:
                continue
            if kind != self.kind:
                raise ValidationError({"kind": f"This attribute already has {kind}s, so its kind cannot change."})
            if self.get_range_error(bounds["low"]) or self.get_range_error(bounds["high"]):
                raise ValidationError(
                    f"Its values run from {bounds['low']:g} to {bounds['high']:g}, outside this scale."
                )

    def get_range_error(self, value: float) -> str:
        """Return why `value` is outside the attribute's range, or "" if it is inside."""
        if self.minimum is not None and value < self.minimum:
            return f"{value:g} is below the lowest value of {self.name}, {self.minimum:g}"
        if self.maximum is not None and value > self.maximum:
            return f"{value:g} is above the highest value of {self.name}, {self.maximum:g}"
        return ""

    def get_step_error(self, value: float) -> str:
        """Return an error message unless `value` is a whole number of steps from the minimum, and "" if it is."""
        step_count = (value - (self.minimum or 0)) / self.step if self.step else 0
        return f"{self.name} goes in steps of {self.step:g}" if abs(step_count - round(step_count)) > 1e-6 else ""

    def validate_value(self, kind: str, value: float | None) -> None:
        """Raise a `ValidationError` unless the attribute is of `kind` and `value` is None or within its range."""
        if self.kind != kind:
            raise ValidationError({"attribute": f"{self.name} does not take {kind}s."})
        if value is not None and (range_error := self.get_range_error(value)):
            raise ValidationError({"value": f"{range_error}."})


class Rater(models.Model):
    """The author of scores: a member, or a name in an imported table."""

    UNNAMED = "(not named)"
    CONSENSUS = "consensus"

    study = models.ForeignKey(Study, models.CASCADE, related_name="raters")
    name = models.CharField(max_length=limits.NAME_LENGTH)
    key = models.TextField()
    user = models.ForeignKey(User, models.PROTECT, null=True)

    class Meta:
        ordering = ["key"]
        constraints = [models.UniqueConstraint("study", "key", name="one_rater_per_name")]

    def __str__(self) -> str:
        return self.name


class Score(Record):
    """One rater's value of an attribute for an image or region in one round."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="scores")
    region = models.ForeignKey("annotation.Region", models.PROTECT, null=True, editable=False, related_name="scores")
    """The region in the revision that was scored. None for the whole image."""
    attribute = models.ForeignKey(Attribute, models.CASCADE, related_name="scores")
    rater = models.ForeignKey(Rater, models.PROTECT, related_name="scores", editable=False)
    round = models.CharField(max_length=limits.NAME_LENGTH, blank=True, help_text="Only when you score a photo again.")
    value = models.FloatField(validators=[validate_finite])

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                "image",
                "attribute",
                "rater",
                "round",
                condition=NOT_DELETED & models.Q(region=None),
                name="one_score_per_round",
            ),
            models.UniqueConstraint(
                "region", "attribute", "rater", "round", condition=NOT_DELETED, name="one_region_score_per_round"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.attribute} of {self.image} by {self.rater}"

    def clean(self) -> None:
        if self.attribute_id and self.image_id and self.rater_id:
            self.attribute.validate_value(Attribute.Kind.SCORE, self.value)
            message = f"{self.rater} has already scored this photo in this round. Edit that score, or name a new round."
            self.validate_unique_identity(
                message,
                image=self.image,
                region=self.region_id,
                attribute=self.attribute,
                rater=self.rater,
                round=self.round,
            )


class Reading(Record):
    """One replicate of an instrument's value of an attribute for a sample."""

    sample = models.ForeignKey(Sample, models.CASCADE, related_name="readings")
    attribute = models.ForeignKey(Attribute, models.CASCADE, related_name="readings")
    replicate = models.CharField(max_length=limits.NAME_LENGTH, default="1")
    value = models.FloatField(validators=[validate_finite])

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                "sample", "attribute", "replicate", condition=NOT_DELETED, name="one_reading_per_replicate"
            )
        ]

    def __str__(self) -> str:
        return f"{self.attribute} of {self.sample}"

    def clean(self) -> None:
        if self.attribute_id and self.sample_id:
            self.attribute.validate_value(Attribute.Kind.READING, self.value)
            message = f"This sample already has replicate {self.replicate} of {self.attribute}."
            self.validate_unique_identity(
                message, sample=self.sample, attribute=self.attribute, replicate=self.replicate
            )
