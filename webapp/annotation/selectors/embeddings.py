"""Queries for pending embeddings and the availability of assisted segmentation."""

import datetime as dt

from django.db.models import QuerySet
from django.utils import timezone

from webapp.annotation.job_kinds import EMBED
from webapp.annotation.models import Embedding
from webapp.jobs.models import JobStatus
from webapp.studies.models import Study

RETRY_DELAY = dt.timedelta(minutes=5)


def get_disabled_reason(study: Study) -> str:
    """Return the error of the latest embedding job if it failed within `RETRY_DELAY`, and otherwise ""."""
    job = study.jobs.filter(kind=EMBED.name, finished_at__gt=timezone.now() - RETRY_DELAY).first()
    return job.error if job and job.status == JobStatus.FAILED else ""


def list_pending_embeddings(study: Study) -> QuerySet[Embedding]:
    """Return the embeddings that are not computed yet: urgent ones first, then the most recently requested."""
    return Embedding.objects.filter(image__study=study, is_ready=False).order_by("-is_urgent", "-requested_at")
