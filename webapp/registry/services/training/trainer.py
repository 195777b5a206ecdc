"""The contract between the training job and the trainer of each task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from foodqc.learn.data import RunContext
from foodqc.learn.evaluation.schemas import Evaluation
from foodqc.learn.inference import FittedModel
from foodqc.learn.provenance import Provenance
from webapp.jobs.runner import JobContext
from webapp.registry.job_kinds import TrainParams
from webapp.registry.models import ModelVersion
from webapp.registry.snapshots import SnapshotRow


@dataclass(frozen=True)
class TrainingResult:
    """A fitted model with the records that its version stores."""

    model: FittedModel
    evaluation: Evaluation
    snapshot: Sequence[SnapshotRow]
    labels: list[str]
    fold_signature: str
    """Equal for trainings that were evaluated on the same examples, values and folds.

    Its hash is compared with those of stored versions, so its format must not change.
    """
    task_provenance: Provenance
    """The provenance fields that are specific to the task."""


@dataclass
class Trainer(ABC):
    """Trains one version. The job calls `train_model`, `run_trial_prediction` and `store_results`, in that order."""

    job_context: JobContext
    params: TrainParams
    run_context: RunContext
    repeated_version: ModelVersion | None
    """The version whose snapshot replaces the study's present data."""

    @abstractmethod
    def train_model(self) -> TrainingResult:
        """Load the data, evaluate the method and fit the final model."""

    @abstractmethod
    def run_trial_prediction(self, version: ModelVersion) -> None:
        """Load the stored file of the unsaved `version`, and predict one training example with it."""

    @abstractmethod
    def store_results(self, version: ModelVersion) -> None:
        """Store the predictions of the evaluation. It runs in the transaction that saves `version`."""
