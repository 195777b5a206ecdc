"""The job table and its log."""

from django.db import models
from django.urls import reverse

from webapp.accounts.models import User
from webapp.jobs.schemas import CommonResult
from webapp.studies.models import Study

MAX_ATTEMPTS = 3


class JobStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE_STATUSES = (JobStatus.QUEUED, JobStatus.RUNNING)
RETRYABLE_STATUSES = (JobStatus.FAILED, JobStatus.CANCELLED)


class Job(models.Model):
    """The authoritative state of one background job. A broker message only carries its id."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=30)
    title = models.CharField(max_length=300)
    params = models.JSONField(default=dict)
    status = models.CharField(max_length=10, choices=JobStatus, default=JobStatus.QUEUED, db_index=True)
    progress = models.FloatField(default=0)
    message = models.TextField(blank=True)
    loss_curve = models.JSONField(default=list)
    """`[step, loss]` pairs, updated while a network trains."""
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    attempts = models.PositiveIntegerField(default=0)
    """Incremented by each claim. It is a fencing token: a worker whose claim has expired cannot update the row."""
    max_attempts = models.PositiveIntegerField(default=MAX_ATTEMPTS)
    """The value of `attempts` from which losing the worker fails the job."""
    foreground = models.BooleanField(default=False)
    """Whether a command runs the job in its own process. Such a job is never queued."""
    cancel_requested = models.BooleanField(default=False)
    worker = models.CharField(max_length=300, blank=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    sent_at = models.DateTimeField(null=True)
    """When the job was last published to the broker."""
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["study", "kind", "-id"])]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.study.slug, self.pk])

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE_STATUSES

    @property
    def can_retry(self) -> bool:
        return self.status in RETRYABLE_STATUSES and not self.foreground

    @property
    def common_result(self) -> CommonResult:
        """The keys of `result` that every kind shares. They are empty until the job is done."""
        return CommonResult.model_validate(self.result)

    @property
    def loss_curve_points(self) -> str:
        """The `points` of an SVG polyline of `loss_curve`, 400 units wide and 100 high."""
        last_step = self.loss_curve[-1][0]
        max_loss = max(loss for _, loss in self.loss_curve) or 1
        return " ".join(
            f"{400 * step / last_step:.0f},{99 - 98 * loss / max_loss:.1f}" for step, loss in self.loss_curve
        )

    @property
    def badge_colour(self) -> str:
        return {"running": "blue", "done": "green", "failed": "red"}.get(self.status, "secondary")


class LogLine(models.Model):
    """One line of a job's log."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="log")
    created_at = models.DateTimeField(auto_now_add=True)
    text = models.TextField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text
