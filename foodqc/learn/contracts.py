"""The three tasks, and the interface that a method implements for each.

A method is a dataclass whose fields are its settings. `fit` uses only the data that it receives, tunes any
hyperparameter within that data without splitting a sample, and stores what it learns in attributes that end in an
underscore. The class lists those in `stored_fields`. Their values must be arrays, JSON values or instances of classes
that are registered with `register_serializable`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, Self

import numpy as np

from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.settings import SettingValue, list_settings
from foodqc.learn.stored_schema import StoredFields
from foodqc.regions.shapes import LabelledGeometry


class Task(StrEnum):
    """What a method predicts. The values are stored in the database and in model files."""

    REGRESSION = "regress"
    SEGMENTATION = "segment"
    CLASSIFICATION = "classify"


class Method:
    """The base class of all trainable methods."""

    task: ClassVar[Task]
    name: ClassVar[str]
    """The identifier in commands, the API and model files."""
    display_name: ClassVar[str]
    summary: ClassVar[str]
    """One sentence for a food technologist who is choosing a method."""
    stored_fields: ClassVar[StoredFields] = ()

    def prepare_inputs(self, inputs: Sequence[ModelInput], context: RunContext) -> None:
        """Do the work that needs no targets once for all folds, and store its results in `context.cache`."""

    def get_settings(self) -> dict[str, SettingValue]:
        """Return the value of each setting, by name."""
        return {setting.name: getattr(self, setting.name) for setting in list_settings(self)}

    def get_pretrained_hashes(self) -> dict[str, str]:
        """Return the SHA-256 of the pretrained weights that the fitted method uses or started from, by repository."""
        return getattr(self, "pretrained_hashes_", {})


class Regressor(Method, ABC):
    """Predicts a number for an image, a region or a row of readings."""

    task = Task.REGRESSION
    fits_quickly: ClassVar[bool] = False
    """Whether refitting takes only seconds, so that training also computes a learning curve."""

    @property
    def input_attributes(self) -> list[str]:
        """The names of the attributes whose readings the method takes instead of an image."""
        return []

    @property
    def locates_regions(self) -> bool:
        """Whether the method locates each region from the input's label, and so needs no geometry."""
        return False

    @property
    def stores_training_values(self) -> bool:
        """Whether the fitted model holds the target value of each training input, which prevents its export."""
        return False

    @abstractmethod
    def fit(self, inputs: Sequence[ModelInput], values: np.ndarray, context: RunContext) -> Self:
        """Learn to predict `values`, which has one target for each input."""

    @abstractmethod
    def predict(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        """Return one float for each input, which does not depend on the other inputs."""

    @abstractmethod
    def extract_features(self, inputs: Sequence[ModelInput], context: RunContext) -> list[np.ndarray]:
        """Return inputs × features matrices in which an input unlike the training set is an outlier."""

    def predict_components(self, inputs: Sequence[ModelInput], context: RunContext) -> dict[str, np.ndarray]:
        """For an ensemble, return the predictions of each component, by name."""
        return {}

    def compute_importance(
        self, inputs: Sequence[ModelInput], values: np.ndarray, context: RunContext
    ) -> dict[str, float]:
        """Return the increase in mean absolute error when each input attribute is permuted, by name."""
        return {}


@dataclass(frozen=True)
class SegmentationResult:
    """The labelled regions that a model predicts for one image."""

    outlines: list[LabelledGeometry]
    uncertainty: float = 0.0
    """The fraction of the result that is uncertain, from 0 to 1. Annotating is most useful where it is high."""
    unfamiliar: bool = False
    """Whether the image is out of the training distribution."""
    flaw: str = ""
    """The image's quality issue, such as `blurred`, or blank if it has none."""


class Segmenter(Method, ABC):
    """Predicts the labelled regions of an image."""

    task = Task.SEGMENTATION
    labels_: list[str]

    @abstractmethod
    def fit(
        self, inputs: Sequence[ModelInput], regions: Sequence[Sequence[LabelledGeometry]], context: RunContext
    ) -> Self:
        """Learn from fully annotated images: an empty list in `regions` means that the image has no object.

        A second call continues from the weights of the first.
        """

    @abstractmethod
    def predict(self, image: ModelInput, context: RunContext) -> list[LabelledGeometry]:
        """Return the regions of `image`, in its pixels."""

    def predict_with_uncertainty(self, image: ModelInput, context: RunContext) -> SegmentationResult:
        """Return the regions of `image` and, if the method can estimate it, their uncertainty."""
        return SegmentationResult(self.predict(image, context))


class Classifier(Method, ABC):
    """Predicts the class of a region."""

    task = Task.CLASSIFICATION
    classes_: list[str]

    @abstractmethod
    def fit(self, inputs: Sequence[ModelInput], labels: Sequence[str], context: RunContext) -> Self:
        """Learn `labels`. A blank label marks an unclassified region, which is used only as a neighbour."""

    @abstractmethod
    def predict_probabilities(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        """Return inputs × `classes_` probabilities. The regions of one image must be consecutive in `inputs`."""
