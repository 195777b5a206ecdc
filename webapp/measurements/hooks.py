"""The extension point through which the measurements app reaches the model registry."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from foodqc.regions.shapes import LabelledGeometry
from webapp.accounts.models import User
from webapp.annotation.models import Annotation
from webapp.core.extensions import Provider
from webapp.core.tables import Cell
from webapp.jobs.kinds import JobKind
from webapp.jobs.models import Job
from webapp.studies.models import Image, Study


@dataclass(frozen=True)
class PredictedRegions:
    prediction_id: int
    regions: list[LabelledGeometry]


class PredictionProvider(Protocol):
    """Access to predicted regions and the model versions that produce them."""

    def load_predicted_regions(
        self, image: Image, ground_truth: Annotation | None, label_names: dict[int, str]
    ) -> PredictedRegions | None:
        """Return the image's current prediction, labelled through `label_names`, if it is valid for `ground_truth`.

        It is valid if it classified the current revision of `ground_truth`. If `ground_truth` is None, it is valid
        if it was not derived from any annotation.
        """

    def get_prediction_names(self, prediction_ids: Iterable[int]) -> dict[int, str]:
        """Return the name of the model version or method behind each prediction."""

    def describe_region_versions(self, study: Study) -> list[str]:
        """Return the name and file hash of each active segmentation or classification version."""

    def list_result_links(self, study: Study) -> list[Cell]:
        """Return a link to the estimates of each active regression version."""

    def start_tissue_segmentation(self, study: Study, user: User) -> Job:
        """Start a job that segments all images with the study's tissue settings, and classifies the regions."""

    def get_prediction_job_kind(self) -> JobKind:
        """Return the kind of the jobs that store predictions."""


prediction_provider: Provider[PredictionProvider] = Provider()
