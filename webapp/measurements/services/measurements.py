"""Changes a study's measurement settings, queues measurement jobs, and stores their results."""

from collections.abc import Sequence

from django.db import transaction

from foodqc.measure.settings import TissueSettings
from foodqc.schema import Schema
from webapp.accounts.models import User
from webapp.jobs.models import Job
from webapp.jobs.services import enqueue_job
from webapp.measurements.hooks import prediction_provider
from webapp.measurements.job_kinds import MEASURE, MeasureParams
from webapp.measurements.kinds.base import MeasurementKind, list_kinds
from webapp.measurements.models import Measurement
from webapp.measurements.selectors.measurements import list_current_measurements, list_unmeasured_images
from webapp.studies.models import Study
from webapp.studies.services.history import log_change
from webapp.studies.services.studies import update_study


def _enqueue_measurement(study: Study, user: User | None, kind: MeasurementKind) -> Job:
    return enqueue_job(study, user, MEASURE, f"Measure {kind.name}", MeasureParams(kind=kind.name))


def enqueue_missing_measurements(study: Study, user: User | None) -> None:
    """Queue a job for each kind that the study has settings for, if any image lacks a current measurement of it."""
    study.refresh_from_db(fields=["measurement_settings"])
    for kind in list_kinds():
        if kind.name in study.measurement_settings and list_unmeasured_images(study, kind).exists():
            _enqueue_measurement(study, user, kind)


@transaction.atomic
def measure_study[S: Schema](study: Study, user: User | None, kind: MeasurementKind[S], settings: S) -> Job:
    """Store `settings` as the study's, and queue the measurement of all images. Failed images are tried again."""
    study.acquire_lock()
    study.refresh_from_db(fields=["measurement_settings"])
    old_values = study.measurement_settings.get(kind.name, {})
    new_values = settings.to_json_object()
    if kind.name not in study.measurement_settings or old_values != new_values:
        log_change(study, user, "changed", f"Changed the {kind.noun} settings", before=old_values, after=new_values)
        study.measurement_settings[kind.name] = new_values
        study.save(update_fields=["measurement_settings"])
    list_current_measurements(study, kind).exclude(error="").delete()
    return _enqueue_measurement(study, user, kind)


def store_measurements(measurements: Sequence[Measurement]) -> None:
    """Insert `measurements`, replacing any of the same image and kind."""
    Measurement.objects.bulk_create(
        measurements,
        update_conflicts=True,
        unique_fields=["image", "kind"],
        update_fields=["settings_json", "px_per_mm", "values", "error", "created_at"],
    )


def segment_tissue(study: Study, user: User, settings: TissueSettings) -> Job:
    """Store `settings` as the study's, and queue the segmentation of all images."""
    study.tissue_settings = settings.to_json_object()
    update_study(study, user)
    return prediction_provider.get().start_tissue_segmentation(study, user)
