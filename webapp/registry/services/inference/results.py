"""Building result rows, and marking which result of an image is current."""

import json
from collections.abc import Iterable, Mapping, Sequence

from django.db import transaction

from foodqc.learn.contracts import SegmentationResult
from foodqc.learn.tasks.regression.model import Estimate as PredictedValue
from foodqc.regions.shapes import to_coordinates
from webapp.annotation.models import Label
from webapp.core.locking import lock_rows
from webapp.measurements.services.region_statistics import refresh_region_statistics
from webapp.registry import hooks
from webapp.registry.models import Estimate, ModelVersion, PredictionOrigin, RegionPrediction, TrainingOverlap
from webapp.registry.selectors.examples import Example
from webapp.studies.models import Image

OUT_OF_DISTRIBUTION_REASON = "unfamiliar"
"""The stored flag reason for an out-of-distribution image that has no quality issue."""


def build_estimate(
    version: ModelVersion, example: Example, prediction: PredictedValue, training_overlap: TrainingOverlap
) -> Estimate:
    """Return the unsaved row for the `prediction` of `example`."""
    return Estimate(
        version=version,
        image=example.image,
        region_id=example.region_id,
        region_prediction_id=example.region_prediction_id,
        region_index=example.region_index,
        label=example.model_input.label,
        value=prediction.value,
        low=prediction.low,
        high=prediction.high,
        is_out_of_distribution=prediction.unfamiliar,
        image_quality_issue=prediction.flaw,
        training_overlap=training_overlap,
    )


def build_region_prediction(
    image_id: int,
    result: SegmentationResult,
    labels: Mapping[str, Label],
    *,
    version: ModelVersion | None,
    origin: PredictionOrigin,
    training_overlap: TrainingOverlap,
) -> RegionPrediction:
    """Return the unsaved row for `result`. `labels` has the study's label for each label name in `result`."""
    regions = [
        {"label": labels[region.label].pk, "outline": to_coordinates(region.shape)} for region in result.outlines
    ]
    return RegionPrediction(
        image_id=image_id,
        version=version,
        source=origin.source,
        parent_id=origin.parent_id,
        annotation_id=origin.annotation_id,
        annotation_revision=origin.annotation_revision,
        tissue_settings=origin.tissue_settings.to_json_object() if origin.tissue_settings else None,
        regions=json.dumps(regions, separators=(",", ":")),
        uncertainty=result.uncertainty,
        is_out_of_distribution=result.unfamiliar,
        image_quality_issue=result.flaw,
        training_overlap=training_overlap,
    )


def _flag_unreliable_images(results: Iterable[Estimate | RegionPrediction]) -> None:
    """Report each image that has an unreliable result, with the reason of its first such result."""
    reasons_by_image: dict[int, str] = {}
    for result in results:
        is_unreliable = result.image_quality_issue or result.is_out_of_distribution
        if is_unreliable and result.training_overlap != TrainingOverlap.HELD_OUT:
            reasons_by_image.setdefault(result.image_id, result.image_quality_issue or OUT_OF_DISTRIBUTION_REASON)
    if reasons_by_image:
        hooks.images_flagged(reasons_by_image)


@transaction.atomic
def set_current_prediction(image: Image, prediction: RegionPrediction) -> None:
    """Make `prediction` the current one of `image`, and recompute the image's region statistics."""
    lock_rows(Image.objects.filter(pk=image.pk))
    image.region_predictions.filter(is_current=True).update(is_current=False)
    image.region_predictions.filter(pk=prediction.pk).update(is_current=True)
    refresh_region_statistics(image)
    _flag_unreliable_images([prediction])


@transaction.atomic
def set_current_estimates(version: ModelVersion, images: Sequence[Image], *, replace: bool) -> None:
    """Make the estimates of `version` for `images` current.

    Without `replace`, an image keeps the current estimates that it has from another version of the model.
    """
    version.model.study.acquire_lock()
    current_estimates = Estimate.objects.filter(version__model=version.model, image__in=images, is_current=True)
    version_estimates = version.estimates.filter(image__in=images)
    if replace:
        current_estimates.filter(image__in=version_estimates.values("image")).update(is_current=False)
    retained_image_ids = list(current_estimates.exclude(version=version).values_list("image", flat=True))
    new_estimates = version_estimates.exclude(image__in=retained_image_ids)
    new_estimates.update(is_current=True)
    _flag_unreliable_images(new_estimates)
