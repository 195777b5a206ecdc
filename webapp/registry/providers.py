"""Implementations of the protocols through which `annotation` and `measurements` read the registry."""

from collections.abc import Iterable

from django.db.models import QuerySet

from foodqc.learn.contracts import Task
from webapp.accounts.models import User
from webapp.annotation.hooks import Draft, DraftRegion
from webapp.annotation.models import Annotation
from webapp.core.tables import Cell
from webapp.jobs.kinds import JobKind
from webapp.jobs.models import Job
from webapp.measurements.hooks import PredictedRegions
from webapp.registry.job_kinds import PREDICT, PredictParams, PredictResult
from webapp.registry.models import RegionPrediction
from webapp.registry.selectors import results, versions
from webapp.registry.services.inference.jobs import start_pipeline
from webapp.studies.models import Image, Study


class RegistryDraftProvider:
    """Implements `webapp.annotation.hooks.DraftProvider`."""

    def list_current_predictions(self) -> QuerySet[RegionPrediction]:
        return RegionPrediction.objects.filter(is_current=True)

    def get_draft(self, image_id: int) -> Draft | None:
        prediction = self.list_current_predictions().filter(image=image_id).defer("regions").first()
        # A classified annotation would show one person's regions to another.
        if prediction is None or prediction.is_from_annotation:
            return None

        def load_regions() -> list[DraftRegion]:
            return [DraftRegion(region.label_id, region.geometry) for region in prediction.parse_regions()]

        return Draft(source_name=str(prediction), load_regions=load_regions)


class RegistryPredictionProvider:
    """Implements `webapp.measurements.hooks.PredictionProvider`."""

    def load_predicted_regions(
        self, image: Image, ground_truth: Annotation | None, label_names: dict[int, str]
    ) -> PredictedRegions | None:
        prediction = results.get_current_prediction(image)
        if prediction is None:
            return None
        is_applicable = (
            prediction.matches_annotation(ground_truth) if ground_truth else not prediction.is_from_annotation
        )
        return PredictedRegions(prediction.pk, prediction.to_geometries(label_names)) if is_applicable else None

    def get_prediction_names(self, prediction_ids: Iterable[int]) -> dict[int, str]:
        predictions = (
            RegionPrediction.objects.filter(pk__in=prediction_ids)
            .select_related("version__model")
            .defer("regions", "version__snapshot", "version__provenance", "version__evaluation")
        )
        return {prediction.pk: str(prediction) for prediction in predictions}

    def describe_region_versions(self, study: Study) -> list[str]:
        return [
            f"{version} (file {version.sha256[:12]})"
            for version in versions.list_active_versions(study)
            if not version.model.attribute_id
        ]

    def list_result_links(self, study: Study) -> list[Cell]:
        return results.list_result_links(study)

    def start_tissue_segmentation(self, study: Study, user: User | None) -> Job:
        classifier = versions.get_active_version(study, Task.CLASSIFICATION)
        return start_pipeline(study, user, [classifier] if classifier else [], replace=True)

    def get_prediction_job_kind(self) -> JobKind[PredictParams, PredictResult]:
        return PREDICT


draft_provider = RegistryDraftProvider()
prediction_provider = RegistryPredictionProvider()
