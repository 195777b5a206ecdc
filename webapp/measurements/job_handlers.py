"""Handlers of the measurement and region statistics jobs."""

from foodqc.errors import FoodQCError
from foodqc.parallel import map_in_threads
from webapp.annotation.services.workflow import select_ground_truth
from webapp.core.formatting import format_count
from webapp.jobs.runner import JobContext
from webapp.jobs.schemas import EmptyParams
from webapp.measurements.job_kinds import MeasureParams, MeasureResult, RegionStatisticsResult
from webapp.measurements.kinds.base import get_kind
from webapp.measurements.models import Measurement
from webapp.measurements.selectors.measurements import get_settings, list_unmeasured_images
from webapp.measurements.services.measurements import enqueue_missing_measurements, store_measurements

_BATCH_SIZE = 50
_MAX_REPORTED_ERRORS = 1000


def measure_images(context: JobContext, params: MeasureParams) -> MeasureResult:
    """Measure the images that lack a current measurement. An image that fails gets a measurement with its error."""
    study = context.study
    kind = get_kind(params.kind)
    settings = get_settings(study, kind)
    settings_json = kind.serialize_settings(settings)
    images = list(list_unmeasured_images(study, kind))
    errors = []
    batch = []
    outcomes = map_in_threads(lambda image: kind.measure_file(image.file, settings, image.px_per_mm), images)
    for number, (image, outcome) in enumerate(outcomes, start=1):
        context.report_progress(number / len(images), f"Photo {number:,} of {len(images):,}")
        measurement = Measurement(
            image=image, kind=kind.name, settings_json=settings_json, px_per_mm=image.px_per_mm or 0
        )
        if isinstance(outcome, FoodQCError):
            measurement.error = str(outcome)
            errors.append(measurement.error)
        else:
            measurement.values = outcome
        batch.append(measurement)
        if len(batch) == _BATCH_SIZE or number == len(images):
            store_measurements(batch)
            batch = []
    enqueue_missing_measurements(study, context.user)  # The settings may have changed while this job ran.
    return MeasureResult(
        summary=f"Measured {format_count(len(images) - len(errors), 'photo')}.",
        errors=errors[:_MAX_REPORTED_ERRORS],
        url=study.get_url(kind.results_url_name),
    )


def backfill_region_statistics(context: JobContext, params: EmptyParams) -> RegionStatisticsResult:
    """Compute the statistics of annotations that were submitted under a release that did not store any."""
    images = list(context.study.images.filter(annotations__is_ground_truth=True, region_statistics=None))
    for index, image in enumerate(images):
        context.report_progress(index / len(images), f"Photo {index + 1:,} of {len(images):,}")
        select_ground_truth(image)
    summary = f"Measured the regions of {format_count(len(images), 'photo')}."
    return RegionStatisticsResult(summary=summary, url=context.study.get_url("regions"))
