"""The plant tissue paper's transfer learning: frozen AlexNet features of each region, and a new output layer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Self

import numpy as np
import shapely

from foodqc.imaging.preprocess import centre_on_black
from foodqc.learn.contracts import Classifier
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.scaling import FeatureScaler
from foodqc.learn.features.regions import extract_region_features
from foodqc.learn.registry import register_method
from foodqc.learn.settings import define_setting
from foodqc.learn.stored_schema import StoredField
from foodqc.regions.raster import rasterize_window
from foodqc.runtime import pretrained

if TYPE_CHECKING:
    import torch

_INPUT_SIZE_PX = 227


@register_method
@dataclass
class AlexNetClassifier(Classifier):
    """Logistic regression on the activations of AlexNet's second dense layer."""

    name = "alexnet"
    display_name = "AlexNet transfer learning"
    summary = "The plant tissue paper's transfer learning on a crop of each region."
    stored_fields = (
        StoredField("scaler_"),
        StoredField("classes_"),
        StoredField("coefficients_", format_1_key="weight_"),
        StoredField("intercepts_", format_1_key="bias_"),
        StoredField("pretrained_hashes_", format_1_key="started_from_", default={}),
    )

    weights: str = define_setting("imagenet", "Starting weights", choices={"imagenet": "ImageNet", "random": "Random"})

    def fit(self, inputs: Sequence[ModelInput], labels: Sequence[str], context: RunContext) -> Self:
        from sklearn.linear_model import LogisticRegression

        if self.weights == "random":
            context.add_note("AlexNet has random weights, as requested, so this is not the paper's transfer learning.")
            self.pretrained_hashes_ = {}
        else:
            self.pretrained_hashes_ = {pretrained.ALEXNET: pretrained.ALEXNET_SHA256}
        labelled_mask = np.array(labels) != ""
        features = self._extract_features(inputs, context)[labelled_mask]
        self.scaler_ = FeatureScaler.fit(features)
        output_layer = LogisticRegression(alpha=1 / 30, max_iter=300)
        output_layer.fit(self.scaler_.transform(features), np.array(labels)[labelled_mask])
        self.classes_ = output_layer.classes_.tolist()
        self.coefficients_ = output_layer.coef_
        self.intercepts_ = output_layer.intercept_
        return self

    def predict_probabilities(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        from scipy.special import softmax

        features = self.scaler_.transform(self._extract_features(inputs, context))
        logits = features @ self.coefficients_.T + self.intercepts_
        # With two classes there is one column, and the first class has a logit of 0.
        return softmax(np.pad(logits, [(0, 0), (len(self.classes_) - logits.shape[1], 0)]), axis=1)

    def _extract_features(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        return extract_region_features(inputs, _AlexNetExtractor(self.weights), context).astype(np.float32)


@dataclass(frozen=True)
class _AlexNetExtractor:
    """A `RegionFeatureExtractor`. Instances with the same `weights` setting are equal, and so share cache entries."""

    weights: str

    def __call__(self, inputs: list[ModelInput], context: RunContext) -> np.ndarray:
        from foodqc.imaging.read import read_image
        from foodqc.runtime.devices import run_in_batches, to_batch

        rgb = read_image(inputs[0].file, white_level=context.white_level).rgb

        def run_batch(batch: Sequence[ModelInput]) -> np.ndarray:
            crops = [_crop_region(rgb, model_input.region) for model_input in batch]
            return _load_backbone(self.weights)(to_batch(crops)).half().cpu().numpy()

        return run_in_batches(run_batch, inputs, cpu_batch_size=32)


def _crop_region(rgb: np.ndarray, shape: shapely.Geometry) -> np.ndarray:
    window, mask = rasterize_window(shape, rgb.shape[1], rgb.shape[0])
    if not mask.any():
        return np.zeros((_INPUT_SIZE_PX, _INPUT_SIZE_PX, 3), np.uint8)
    brightened = rgb[window] // 2 + 128  # A dark region must stay distinguishable from the black background.
    return centre_on_black(brightened, mask, _INPUT_SIZE_PX)


@cache
def _load_backbone(weights: str) -> "torch.nn.Module":
    """Return AlexNet without its output layer."""
    import torch
    import torchvision

    from foodqc.runtime.devices import move_to_device

    network = torchvision.models.alexnet()
    if weights == "imagenet":
        network.load_state_dict(pretrained.load_alexnet_weights())
    else:
        # The random weights are not stored. NumPy's legacy generator draws the same values in every release.
        rng = np.random.RandomState(0)
        for parameter in network.parameters():
            std = np.sqrt(2 / parameter[0].numel()) if parameter.dim() > 1 else 0
            parameter.data = torch.from_numpy((rng.standard_normal(parameter.shape) * std).astype(np.float32))
    network.classifier = network.classifier[:-1]
    return move_to_device(network.eval())
