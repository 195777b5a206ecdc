"""Keeps each image's region statistics consistent with its ground truth and current prediction."""

from foodqc.measure.region_statistics import compute_region_statistics
from webapp.annotation.models import Label
from webapp.annotation.selectors.regions import load_regions_by_annotation
from webapp.measurements.hooks import prediction_provider
from webapp.measurements.models import RegionStatistics
from webapp.studies.models import Image


def refresh_region_statistics(image: Image) -> None:
    """Recompute or delete the image's statistics. Call this in the transaction that changed their source."""
    label_ids = Label.objects.filter(study=image.study_id).values_list("pk", flat=True)
    label_keys = {label_id: RegionStatistics.get_label_key(label_id) for label_id in label_ids}
    ground_truth = image.annotations.filter(is_ground_truth=True).first()
    prediction = prediction_provider.get().load_predicted_regions(image, ground_truth, label_keys)
    if prediction:
        regions = prediction.regions
    elif ground_truth:
        regions = load_regions_by_annotation([ground_truth.pk], label_keys)[ground_truth.pk]
    else:
        RegionStatistics.objects.filter(image=image).delete()
        return
    statistics_by_key = compute_region_statistics(regions, image.width, image.height)
    row = RegionStatistics(
        image=image,
        prediction_id=prediction.prediction_id if prediction else None,
        values={key: statistics.to_json_object() for key, statistics in statistics_by_key.items()},
    )
    RegionStatistics.objects.bulk_create(
        [row], update_conflicts=True, unique_fields=["image"], update_fields=["prediction", "values"]
    )
