"""Notifying workers through Celery. Lost and duplicated messages are both tolerated."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils import timezone

from webapp.jobs.kinds import QUEUE_NAMES, get_job_kind
from webapp.jobs.models import Job

if TYPE_CHECKING:
    from celery import Celery
    from kombu import Connection

TASK_NAME = "foodqc.run_job"
logger = logging.getLogger(__name__)


def create_celery_app() -> Celery:
    """Return a new Celery app configured from `settings.CELERY`."""
    from celery import Celery

    return Celery("foodqc", config_source=settings.CELERY, fixups=[], set_as_current=False)


_get_producer_app = cache(create_celery_app)


@contextmanager
def _connect_to_broker() -> Iterator[Connection]:
    with _get_producer_app().connection_for_write(connect_timeout=2) as connection:
        connection.ensure_connection(max_retries=0)
        yield connection


def publish_job(job: Job) -> None:
    """Send the id of `job` to its queue. A failure is only logged, because `requeue_stale_jobs` publishes it again."""
    if not settings.PUBLISH_JOBS:
        return
    try:
        with _connect_to_broker() as connection:
            queue_name = get_job_kind(job.kind).queue
            _get_producer_app().send_task(TASK_NAME, [job.pk], queue=queue_name, connection=connection, retry=False)
    except Exception as error:  # Each transport has its own exception classes.
        logger.warning("The broker is unavailable, so job %s will be published later: %s", job.pk, error)
    else:
        Job.objects.filter(pk=job.pk).update(sent_at=timezone.now())


def declare_queues() -> bool:
    """Create the queues, and return whether the broker was available.

    Call this before starting workers, which would otherwise race to create the embedded broker's tables.
    """
    try:
        with _connect_to_broker() as connection:
            for queue_name in QUEUE_NAMES:
                connection.default_channel.queue_declare(queue_name)
    except Exception as error:
        logger.warning("The broker is not available yet: %s", error)
        return False
    return True
