"""Reading stored estimates and region predictions."""

from django.db.models import QuerySet

from foodqc.learn.contracts import Task
from webapp.core.tables import Cell
from webapp.registry.models import Estimate, ModelVersion, PredictionOrigin, RegionPrediction
from webapp.registry.selectors.versions import list_active_versions
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Image, Study


def list_estimates(version: ModelVersion) -> QuerySet[Estimate]:
    """Return the estimates of `version`, except those of deleted images."""
    return version.estimates.filter(image__deletion=None)


def get_current_prediction(image: Image) -> RegionPrediction | None:
    return image.region_predictions.filter(is_current=True).first()


def find_prediction(image: Image, version: ModelVersion | None, origin: PredictionOrigin) -> RegionPrediction | None:
    """Return the stored prediction of `version` for `image` with the same `origin`, with its regions deferred."""
    candidates = image.region_predictions.filter(version=version, source=origin.source).defer("regions").order_by("pk")
    return next((prediction for prediction in candidates if prediction.origin == origin), None)


def list_result_links(study: Study) -> list[Cell]:
    """Return a link to the estimates page of each active regression version, for the Results tab."""
    return [
        Cell(f"Estimated {version.model}", study.get_url("estimates", version.model_id, version.number))
        for version in list_active_versions(study)
        if version.model.attribute
    ]


@cache_per_study
def count_pending_images(study: Study, version: ModelVersion) -> int:
    """Return the number of images without a result of `version`. A ground-truth annotation counts as regions."""
    if version.model.task == Task.REGRESSION:
        return study.images.count() - list_estimates(version).values("image").distinct().count()
    unpredicted_images = study.images.exclude(pk__in=version.region_predictions.values("image"))
    return unpredicted_images.exclude(annotations__is_ground_truth=True).count()
