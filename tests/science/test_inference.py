"""The inference pipeline, with stub models."""

from dataclasses import dataclass

import numpy as np
import pytest

from foodqc.errors import InvalidFileError
from foodqc.io.files import File
from foodqc.learn.contracts import Classifier, Regressor, SegmentationResult
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.features.image_crop import load_crop
from foodqc.learn.inference import InferencePipeline
from foodqc.learn.tasks.classification.model import ClassificationModel
from foodqc.learn.tasks.regression.model import RegressionModel
from foodqc.regions.shapes import LabelledGeometry, create_rectangle
from tests.factories import create_noise_png

IMAGE = ModelInput(File.from_bytes("a.png", create_noise_png(0, (40, 60))))
DAMAGED_IMAGE = ModelInput(File.from_bytes("damaged.png", b"not an image"))
REGIONS = [
    LabelledGeometry("fat", create_rectangle(0, 0, 10, 10)),
    LabelledGeometry("lean", create_rectangle(20, 0, 50, 10)),
]


@dataclass
class WidthRegressor(Regressor):
    """Predicts the width of the input in pixels."""

    def fit(self, inputs, values, context):
        return self

    def predict(self, inputs, context):
        return np.array([load_crop(model_input, context).rgb.shape[1] for model_input in inputs], float)

    def extract_features(self, inputs, context):
        return []


class ConstantClassifier(Classifier):
    classes_ = ["bone", "fat"]

    def fit(self, inputs, labels, context):
        return self

    def predict_probabilities(self, inputs, context):
        return np.tile([0.6, 0.4], (len(inputs), 1))


class ConstantSegmentationModel:
    def predict(self, image, context):
        load_crop(image, context)
        return SegmentationResult(REGIONS, uncertainty=0.25, unfamiliar=True, flaw="blurred")


REGRESSION_MODEL = RegressionModel(WidthRegressor(), 1.0, [], 0, (None, None), (0, 100))
CLASSIFICATION_MODEL = ClassificationModel(ConstantClassifier(), 0)


@pytest.mark.parametrize(
    ("reclassified_labels", "expected_labels"), [(None, ["bone", "bone"]), (["fat"], ["bone", "lean"])]
)
def test_predict_regions_relabels_only_reclassified_labels(reclassified_labels, expected_labels):
    pipeline = InferencePipeline(
        ConstantSegmentationModel(), CLASSIFICATION_MODEL, reclassified_labels=reclassified_labels
    )
    assert [outline.label for outline in pipeline.predict_regions(IMAGE, RunContext()).outlines] == expected_labels


def test_predict_regions_has_classifier_uncertainty_and_segmentation_flags():
    result = InferencePipeline(ConstantSegmentationModel(), CLASSIFICATION_MODEL).predict_regions(IMAGE, RunContext())
    assert (result.uncertainty, result.unfamiliar, result.flaw) == (1, True, "blurred")


def test_estimate_images_with_one_damaged_file_estimates_the_others():
    pipeline = InferencePipeline(regression_model=REGRESSION_MODEL)
    first, damaged, last = pipeline.estimate_images([IMAGE, DAMAGED_IMAGE, IMAGE], RunContext())
    assert first.result.value == last.result.value == 60
    assert damaged.model_input == DAMAGED_IMAGE
    assert isinstance(damaged.result, InvalidFileError)


def test_estimate_images_with_estimated_labels_estimates_only_those_regions():
    pipeline = InferencePipeline(ConstantSegmentationModel(), None, REGRESSION_MODEL, estimated_labels=["lean"])
    damaged, lean = pipeline.estimate_images([DAMAGED_IMAGE, IMAGE], RunContext())
    assert isinstance(damaged.result, InvalidFileError)
    assert (lean.model_input.label, lean.result.value) == ("lean", 30)


def test_estimate_images_without_region_of_estimated_label_yields_error():
    pipeline = InferencePipeline(ConstantSegmentationModel(), None, REGRESSION_MODEL, estimated_labels=["rind"])
    [outcome] = pipeline.estimate_images([IMAGE], RunContext())
    assert str(outcome.result) == "No rind was found in a.png."
