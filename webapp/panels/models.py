"""Sensory panels, their assessors, servings and responses."""

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils.crypto import salted_hmac

from foodqc import limits
from webapp.accounts.models import User
from webapp.studies.models import Product, Study
from webapp.studies.models.validators import validate_finite

MAX_NOTES_LENGTH = 10_000
MAX_REASON_LENGTH = 500
MAX_CATEGORY_COUNT = 21


class Assessor(models.Model):
    """One person across a study's panels. An assessor needs no account."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="assessors")
    name = models.CharField(max_length=limits.NAME_LENGTH)
    key = models.TextField()
    """The normalized `name`."""
    user = models.ForeignKey(User, models.PROTECT, null=True)
    notes = models.TextField("screening and training", blank=True, max_length=MAX_NOTES_LENGTH)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint("study", "key", name="one_assessor_per_name")]

    def __str__(self) -> str:
        return self.name


class Panel(models.Model):
    """One sensory test of a set of products."""

    class State(models.TextChoices):
        DRAFT = "draft", "Being designed"
        OPEN = "open"
        CLOSED = "closed"

    study = models.ForeignKey(Study, models.CASCADE, related_name="panels")
    name = models.CharField(max_length=limits.NAME_LENGTH, help_text="Assessors do not see it.")
    kind = models.CharField(max_length=32, default="profile")
    """The key of a test type in `webapp.panels.test_types`. It has no `choices`, so a new type needs no migration."""
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    products = models.ManyToManyField(Product, related_name="panels")
    replicates = models.PositiveSmallIntegerField(default=2, validators=[MinValueValidator(1), MaxValueValidator(10)])
    sessions_per_replicate = models.PositiveSmallIntegerField(
        "sessions per replicate",
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(20)],
        help_text="More than one when there are too many products for one tasting.",
    )
    open_session = models.PositiveSmallIntegerField(default=1)
    """Ballots include the sessions up to and including this one."""
    import_digest = models.CharField(max_length=64, blank=True)
    """The SHA-256 of an imported panel's scores; empty for a panel that was designed here."""
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return self.study.get_url("panel", self.pk)

    @property
    def session_count(self) -> int:
        return self.replicates * self.sessions_per_replicate

    @property
    def has_unopened_sessions(self) -> bool:
        return self.open_session < self.session_count

    @property
    def is_imported(self) -> bool:
        return bool(self.import_digest)


class Descriptor(models.Model):
    """An attribute on a panel's ballot."""

    class Scale(models.TextChoices):
        LINE = "line", "10 cm line"
        CATEGORY = "category", "Categories"

    panel = models.ForeignKey(Panel, models.CASCADE, related_name="descriptors")
    position = models.PositiveSmallIntegerField("order", default=0)
    name = models.CharField(max_length=limits.NAME_LENGTH)
    definition = models.CharField("definition and references", max_length=1000, blank=True)
    low_anchor = models.CharField(max_length=100, blank=True)
    high_anchor = models.CharField(max_length=100, blank=True)
    scale = models.CharField(max_length=10, choices=Scale, default=Scale.LINE)
    minimum = models.FloatField("from", default=0, null=True, validators=[validate_finite])
    maximum = models.FloatField("to", default=10, null=True, validators=[validate_finite])
    """`minimum` and `maximum` are None in an imported panel, whose scale is unknown."""

    EDITABLE_FIELDS = ("position", "name", "definition", "low_anchor", "high_anchor", "scale", "minimum", "maximum")

    class Meta:
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.minimum is None or self.maximum is None or not self.minimum < self.maximum:
            raise ValidationError("A scale needs a “from” value that is below its “to” value.")
        has_integer_bounds = not (self.minimum % 1 or self.maximum % 1)
        category_count = self.maximum - self.minimum + 1
        if self.scale == self.Scale.CATEGORY and (not has_integer_bounds or category_count > MAX_CATEGORY_COUNT):
            raise ValidationError(
                f"A category scale has at most {MAX_CATEGORY_COUNT} whole numbers; got {self.minimum:g} to {self.maximum:g}."
            )

    @property
    def categories(self) -> range:
        """The values of a category scale; empty for a line scale."""
        if self.scale != self.Scale.CATEGORY:
            return range(0)
        return range(int(self.minimum or 0), int(self.maximum or 0) + 1)

    def get_scale_error(self, value: float) -> str:
        """Return why `value` is not on this scale, or "" if it is."""
        if self.minimum is not None and self.maximum is not None and not self.minimum <= value <= self.maximum:
            return f"{value:g} is not between {self.minimum:g} and {self.maximum:g}"
        if self.scale == self.Scale.CATEGORY and value % 1:
            return f"{value:g} is not a whole number"
        return ""


class PanelAssignment(models.Model):
    """An assessor's membership of a panel, with their personal ballot link."""

    panel = models.ForeignKey(Panel, models.CASCADE, related_name="assignments")
    assessor = models.ForeignKey(Assessor, models.PROTECT, related_name="assignments")
    link_expires_at = models.DateTimeField(null=True)
    link_salt = models.CharField(max_length=32, blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint("panel", "assessor", name="one_assignment_per_assessor")]

    def __str__(self) -> str:
        return self.assessor.name

    @property
    def secret(self) -> str:
        """The link's credential. It is derived, so it can be printed again and a database copy does not contain it."""
        digest = salted_hmac("ballot", f"{self.pk}:{self.link_salt}", algorithm="sha256").hexdigest()
        return f"{self.pk}-{digest[:32]}"

    @property
    def link(self) -> str:
        return reverse("ballot", args=[self.secret])


class Serving(models.Model):
    """One coded portion of a product for one assessor. In a forced-choice test, a trial's servings share a replicate."""

    assignment = models.ForeignKey(PanelAssignment, models.CASCADE, related_name="servings")
    product = models.ForeignKey(Product, models.PROTECT, related_name="servings")
    replicate = models.CharField(max_length=limits.NAME_LENGTH + 10)
    session = models.PositiveSmallIntegerField(null=True)
    position = models.PositiveSmallIntegerField(null=True)
    code = models.CharField(max_length=3, blank=True)
    selected_as_odd = models.BooleanField(null=True)
    """In a forced-choice test, whether the assessor selected this serving. None until the trial is answered."""
    entered_by_leader = models.BooleanField(default=False)
    """Whether the leader set `selected_as_odd`, in which case the assessor's device can no longer change it."""

    class Meta:
        ordering = ["assignment_id", "session", "position", "pk"]

    def __str__(self) -> str:
        return f"cup {self.code}" if self.code else f"{self.product}, replicate {self.replicate}"


class Response(models.Model):
    """The score of one serving on one descriptor."""

    serving = models.ForeignKey(Serving, models.CASCADE, related_name="responses")
    descriptor = models.ForeignKey(Descriptor, models.PROTECT, related_name="responses")
    value = models.FloatField(null=True)
    """None after the leader has erased the score."""
    entered_by = models.ForeignKey(User, models.PROTECT, null=True, db_index=False)
    """None if the assessor submitted the score from their own device."""
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint("serving", "descriptor", name="one_response_per_question")]

    def __str__(self) -> str:
        return f"{self.descriptor} of {self.serving}"


class Exclusion(models.Model):
    """Removes one assessor, product or attribute from the analysis without deleting any score."""

    panel = models.ForeignKey(Panel, models.CASCADE, related_name="exclusions")
    assignment = models.ForeignKey(PanelAssignment, models.CASCADE, null=True)
    product = models.ForeignKey(Product, models.CASCADE, null=True)
    descriptor = models.ForeignKey(Descriptor, models.CASCADE, null=True)
    reason = models.CharField(max_length=MAX_REASON_LENGTH)
    user = models.ForeignKey(User, models.PROTECT)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return str(self.assignment or self.product or self.descriptor)
