"""The Celery app. `foodqc worker` runs it with the solo pool, which allows CUDA and child processes."""

import logging
import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
django.setup()

from django.db import InterfaceError, OperationalError, close_old_connections  # noqa: E402

from webapp.jobs import broker, runner  # noqa: E402

app = broker.create_celery_app()
if app.conf.broker_url.startswith("sqla"):
    # This transport passes its options to SQLAlchemy, which rejects `polling_interval`, so it is set on the class.
    app.connection().get_transport_cls().polling_interval = 0.2


@app.task(name=broker.TASK_NAME)
def run_job(job_id: int) -> None:
    """Run the job with id `job_id`, unless another worker has claimed it."""
    close_old_connections()
    try:
        runner.run_job(job_id)
    except (OperationalError, InterfaceError) as error:
        logging.warning("The database failed during job %s, which will be requeued: %s", job_id, error)
