"""Stored measurements of images and statistics of their regions."""

from django.db import models

from webapp.studies.models import Image


class Measurement(models.Model):
    """The values that one measurement kind gave for an image, with the inputs that produced them."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="measurements")
    kind = models.CharField(max_length=20, default="pores")
    settings_json = models.TextField()
    """The output of `MeasurementKind.serialize_settings`. A row is current only while this text matches the study's."""
    px_per_mm = models.FloatField()
    """The image's scale when it was measured, or 0 if it had none."""
    values = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint("image", "kind", name="one_measurement_per_kind")]

    def __str__(self) -> str:
        return f"{self.kind} of {self.image}"


class RegionStatistics(models.Model):
    """The statistics of an image's regions: those of its ground truth if it has one, and otherwise predicted ones."""

    image = models.OneToOneField(Image, models.CASCADE, related_name="region_statistics")
    prediction = models.ForeignKey("registry.RegionPrediction", models.CASCADE, null=True)
    """None if the regions come directly from an annotation."""
    values = models.JSONField()
    """A `LabelStatistics` object in pixel units for each label that occurs, under the key `get_label_key(label.pk)`."""

    class Meta:
        verbose_name_plural = "region statistics"

    def __str__(self) -> str:
        return f"regions of {self.image}"

    @staticmethod
    def get_label_key(label_id: int) -> str:
        """Return a label's key in `values`. The prefix prevents JSON lookups from reading the id as an array index."""
        return f"l{label_id}"
