"""The fibrosity paper's method: a frozen ResNet-18 and two trained layers, averaged over eight orientations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foodqc.imaging.preprocess import ORIENTATION_COUNT
from foodqc.learn.contracts import Regressor
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.dense import fit_dense_network
from foodqc.learn.estimators.scaling import FeatureScaler
from foodqc.learn.evaluation.splits import select_validation_mask
from foodqc.learn.features.deep import RESNET18_FEATURE_COUNT, RESNET18_INPUT_SIZES_PX
from foodqc.learn.features.extraction import extract_features
from foodqc.learn.networks.settings import EarlyStoppingSettings
from foodqc.learn.registry import register_method
from foodqc.learn.settings import define_setting
from foodqc.learn.stored_schema import StoredField
from foodqc.runtime import pretrained

_STEPS_PER_MINUTE = 12_000
"""The steps of one of a training run's six fits, for each minute of the run's budget on two cores."""
_DEFAULT_BUDGET_MINUTES = 2
_BALANCE_BIN_COUNT = 5


@register_method
@dataclass
class ResNet18Head(Regressor):
    """A network with one hidden layer on frozen ResNet-18 features."""

    name = "resnet18-head"
    display_name = "ResNet-18 with a trained head"
    summary = (
        "The fibrosity paper's network: frozen ResNet-18 features in eight orientations, and a small trained head."
    )
    stored_fields = (
        StoredField("pretrained_hashes_", format_1_key="pretrained_"),
        StoredField("scaler_"),
        StoredField("target_mean_", format_1_key="centre_"),
        StoredField("target_std_", format_1_key="spread_"),
        StoredField("head_"),
    )

    input_px: str = define_setting(
        "224", "Input size (px)", choices={str(size_px): str(size_px) for size_px in RESNET18_INPUT_SIZES_PX}
    )
    hidden: int = define_setting(64, "Hidden units", minimum=2, maximum=1024)
    balance: bool = define_setting(False, "Balance rare and common scores")

    def prepare_inputs(self, inputs: Sequence[ModelInput], context: RunContext) -> None:
        self._extract_orientation_features(inputs, context)

    def fit(self, inputs: Sequence[ModelInput], values: np.ndarray, context: RunContext) -> Self:
        features = self._extract_orientation_features(inputs, context)
        self.pretrained_hashes_ = pretrained.get_weight_hashes([pretrained.RESNET18])
        self.scaler_ = FeatureScaler.fit(features.reshape(-1, RESNET18_FEATURE_COUNT))
        self.target_mean_ = values.mean()
        self.target_std_ = values.std() or 1.0
        targets = _sample_orientation_targets(inputs, values, context)
        validation_mask = select_validation_mask(inputs, values, context.seed)
        indices = _oversample_rare_values(values, validation_mask) if self.balance else np.arange(len(inputs))
        budget_minutes = context.time_budget_minutes or _DEFAULT_BUDGET_MINUTES
        training_settings = EarlyStoppingSettings(
            max_steps=max(50, round(_STEPS_PER_MINUTE * budget_minutes)),
            weight_decay=1e-3,
            max_stalled_epochs=20,
            halve_after_epochs=3,
        )
        self.head_ = fit_dense_network(
            self._standardize_features(features[indices]).reshape(-1, RESNET18_FEATURE_COUNT),
            (targets[indices].ravel() - self.target_mean_) / self.target_std_,
            validation_mask[indices].repeat(ORIENTATION_COUNT),
            [self.hidden],
            training_settings,
            context,
            dropout=0.5,
        )
        return self

    def predict_features(self, features: np.ndarray) -> np.ndarray:
        """Return predictions for an array with 512 ResNet-18 features on its last axis."""
        return self.target_mean_ + self.target_std_ * self.head_.predict(self._standardize_features(features))

    def predict(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        pretrained.verify_weights(self.pretrained_hashes_)
        return self.predict_features(self._extract_orientation_features(inputs, context)).mean(axis=1)

    def extract_features(self, inputs: Sequence[ModelInput], context: RunContext) -> list[np.ndarray]:
        return [self._extract_orientation_features(inputs, context).mean(axis=1)]

    def _standardize_features(self, features: np.ndarray) -> np.ndarray:
        """Return clipped z-scores. A feature that is rarely active in training can be hundreds of SDs out on a new image."""
        return np.clip(self.scaler_.transform(features) * np.sqrt(RESNET18_FEATURE_COUNT), -5, 5)

    def _extract_orientation_features(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        """Return inputs × orientations × features."""
        features = extract_features(inputs, [f"resnet18-{self.input_px}"], context)[0]
        return features.reshape(len(inputs), ORIENTATION_COUNT, RESNET18_FEATURE_COUNT)


def _sample_orientation_targets(inputs: Sequence[ModelInput], values: np.ndarray, context: RunContext) -> np.ndarray:
    """Return inputs × orientations targets.

    Each orientation takes one of the input's individual scores, so a rater with more rounds has more weight.
    """
    rng = np.random.default_rng(context.seed)
    targets = []
    for model_input, value in zip(inputs, values, strict=True):
        scores = context.ratings.get(model_input.key) or [value]
        targets.append(np.resize(rng.permutation(scores), ORIENTATION_COUNT))
    return np.stack(targets)


def _oversample_rare_values(values: np.ndarray, validation_mask: np.ndarray) -> np.ndarray:
    """Return input indices in which training inputs repeat until the bins of `values` have about equal counts."""
    bins = np.digitize(values, np.linspace(values.min(), values.max(), _BALANCE_BIN_COUNT + 1)[1:-1])
    bin_counts = np.bincount(bins[~validation_mask], minlength=_BALANCE_BIN_COUNT)
    repeat_counts = np.where(validation_mask, 1, np.round(bin_counts.max() / np.maximum(bin_counts[bins], 1)))
    return np.repeat(np.arange(len(values)), repeat_counts.astype(int))
