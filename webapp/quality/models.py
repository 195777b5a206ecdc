"""Specification limits and flagged images."""

from django.db import models

from webapp.accounts.models import User
from webapp.core.formatting import format_exact
from webapp.studies.models import Image, Product, Study
from webapp.studies.models.validators import validate_finite


class Limit(models.Model):
    """The allowed range of one metric. A limit for a product overrides the limit for all products."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="limits")
    key = models.CharField("measure", max_length=250)
    """The key of a `MetricSource`."""
    product = models.ForeignKey(Product, models.CASCADE, null=True, blank=True)
    low = models.FloatField("lowest allowed", null=True, blank=True, validators=[validate_finite])
    high = models.FloatField("highest allowed", null=True, blank=True, validators=[validate_finite])

    class Meta:
        ordering = ["key", "pk"]

    def __str__(self) -> str:
        return self._format_range("at least", "at most")

    @property
    def specification(self) -> str:
        """The range as a noun phrase, such as "minimum 1.5"."""
        return self._format_range("minimum", "maximum")

    def _format_range(self, lower_prefix: str, upper_prefix: str) -> str:
        if self.low is None:
            return f"{upper_prefix} {format_exact(self.high or 0)}"
        if self.high is None:
            return f"{lower_prefix} {format_exact(self.low)}"
        return f"{format_exact(self.low)} to {format_exact(self.high)}"


class Flag(models.Model):
    """Marks an image whose predictions are unreliable, until an expert clears it."""

    image = models.OneToOneField(Image, models.CASCADE, related_name="flag")
    reason = models.CharField(max_length=30)
    created_at = models.DateTimeField(auto_now_add=True)
    cleared_by = models.ForeignKey(User, models.PROTECT, null=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.reason
