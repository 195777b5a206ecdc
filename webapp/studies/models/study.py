"""Studies, memberships and invitations."""

from collections.abc import Hashable, Iterable
from typing import TypedDict, Unpack

from django.db import models
from django.db.models import Max
from django.db.models.base import ModelBase
from django.urls import reverse

from foodqc import limits
from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.core.locking import lock_rows
from webapp.studies.models.validators import validate_scale


class SaveOptions(TypedDict, total=False):
    """The keyword arguments of `Model.save`."""

    force_insert: bool | tuple[ModelBase, ...]
    force_update: bool
    using: str | None
    update_fields: Iterable[str] | None


class Role(models.TextChoices):
    """A member's role in one study. A member may have several."""

    OWNER = "owner"
    EXPERT = "expert"
    LEADER = "leader", "Panel leader"
    ASSESSOR = "assessor"
    MANAGER = "manager"


class Study(models.Model):
    """One research or quality question, with its members, settings and data."""

    slug = models.SlugField(max_length=80, unique=True, allow_unicode=True)
    name = models.CharField(max_length=limits.NAME_LENGTH)
    description = models.TextField(blank=True, max_length=2000)
    template = models.CharField(max_length=30, default="blank")
    px_per_mm = models.FloatField(
        "scale of new photos (px/mm)",
        null=True,
        blank=True,
        validators=[validate_scale],
        help_text="For a fixed camera. Leave it blank if the distance varies.",
    )
    measurement_settings = models.JSONField(default=dict, blank=True)
    """The settings of each measurement kind that the study uses, by the kind's name."""
    tissue_settings = models.JSONField(null=True, blank=True)
    """None unless the study segments tissue elements by threshold."""
    order_by_uncertainty = models.BooleanField(default=False)
    """Whether annotation starts with the images whose predictions are most uncertain."""
    is_synthetic = models.BooleanField(default=False)
    """Whether `foodqc demo` generated the data."""
    made_for_first_owner = models.BooleanField(default=False)
    """Whether the installation's first owner becomes an owner when that account is created."""
    created_at = models.DateTimeField(auto_now_add=True)

    roles: frozenset[str] = frozenset()
    """The roles of the user for whom `access.get_authorized_study` loaded this instance."""

    request_cache: dict[Hashable, object] | None = None
    """Results of `cache_per_study` functions during a read-only request. None disables this cache."""

    class Meta:
        ordering = ["name", "pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return self.get_url("study")

    def get_url(self, name: str, *args: object) -> str:
        """Return the path of the route `name`, whose arguments are this study's slug and then `args`."""
        return reverse(name, args=[self.slug, *args])

    def get_label_names(self) -> dict[int, str]:
        """Return the names of the study's labels by identifier."""
        return dict(self.labels.values_list("pk", "name"))

    def acquire_lock(self) -> None:
        """Block other writers of this study's records until the current transaction ends."""
        lock_rows(Study.objects.filter(pk=self.pk))

    def get_white_level(self) -> int:
        """Return the 16-bit value that is white in all of the study's images, or 0 if none is 16-bit."""
        return self.images.aggregate(level=Max("white_level"))["level"] or 0


class Membership(models.Model):
    """One role of one user in one study."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint("study", "user", "role", name="one_membership_per_role")]

    def __str__(self) -> str:
        return f"{self.user}: {self.get_role_display()}"

    def save(self, **options: Unpack[SaveOptions]) -> None:
        if self.user.is_demo and not self.study.is_synthetic:
            raise FoodQCError(f"{self.user} is a demo account, so it cannot join a real study. Use your own account.")
        super().save(**options)


class Invitation(models.Model):
    """A single-use link that grants `roles`. It is deleted when accepted or revoked."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="invitations")
    note = models.CharField(max_length=100, blank=True)
    roles = models.JSONField()
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return ", ".join(Role(role).label for role in self.roles)
