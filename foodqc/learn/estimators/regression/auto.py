"""The default regressor: one kernel ridge model for each feature family, blended by their held-out errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foodqc.learn.contracts import Regressor
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.kernels import fit_ridge
from foodqc.learn.evaluation.splits import index_samples
from foodqc.learn.features.deep import DINOV2_GRAIN_TOKEN_COUNT, DINOV2_PATCH_SIZE_PX
from foodqc.learn.features.extraction import FEATURE_EXTRACTORS, extract_features
from foodqc.learn.features.image_crop import load_crop
from foodqc.learn.registry import register_method
from foodqc.learn.stored_schema import StoredField
from foodqc.runtime import pretrained

_FAMILIES_BY_EXTRACTOR = {
    "hues": ["colour"],
    "size": ["size and shape"],
    "spots": ["spots"],
    "streaks": ["pale streaks"],
    "dinov2-whole": ["DINOv2 texture", "DINOv2 pattern", "DINOv2 content"],
    "dinov2-grain": ["DINOv2 fine grain"],
}
"""An extractor's vector is split into equal parts, one for each of its families."""
_SECONDS_PER_IMAGE = {"dinov2-whole": 0.3, "dinov2-grain": 0.4}
"""On two cores, including all earlier extractors. They are constants, so that a busy machine trains the same model."""
_MIN_GRAIN_AREA_PX = DINOV2_GRAIN_TOKEN_COUNT * DINOV2_PATCH_SIZE_PX**2
"""`dinov2-grain` would only upsample a smaller specimen."""
_SIZE_PROBE_COUNT = 7
_MAX_GRADE_COUNT = 12


@register_method
@dataclass
class AutoRegressor(Regressor):
    """A non-negative blend of kernel ridge models on handcrafted and DINOv2 features."""

    name = "auto"
    display_name = "Automatic"
    summary = "Blends colour, size, texture and a pretrained vision network, each by how well it does. Start here."
    fits_quickly = True
    stored_fields = (
        StoredField("extractor_names_", format_1_key="recipes_"),
        StoredField("pretrained_hashes_", format_1_key="pretrained_"),
        StoredField("models_"),
        StoredField("target_mean_", format_1_key="centre_"),
        StoredField("blend_weights_", format_1_key="blend_"),
        StoredField("grades_"),
    )

    def prepare_inputs(self, inputs: Sequence[ModelInput], context: RunContext) -> None:
        extract_features(inputs, _get_extractor_names(inputs, context), context)

    def fit(self, inputs: Sequence[ModelInput], values: np.ndarray, context: RunContext) -> Self:
        self.extractor_names_ = _get_extractor_names(inputs, context)
        self.pretrained_hashes_ = pretrained.get_weight_hashes(_list_repositories(self.extractor_names_))
        sample_indices = index_samples(inputs)
        families = self._extract_families(inputs, context)
        fits = [fit_ridge(features, values, sample_indices) for features in families.values()]
        self.models_ = [fit.model for fit in fits]
        self.target_mean_ = float(values.mean())
        held_out_offsets = np.stack([fit.held_out_predictions for fit in fits], axis=1) - self.target_mean_
        self.blend_weights_ = _fit_blend_weights(held_out_offsets, values - self.target_mean_)
        self.grades_ = _select_grades(values, self.target_mean_ + held_out_offsets @ self.blend_weights_)
        return self

    def predict_components(self, inputs: Sequence[ModelInput], context: RunContext) -> dict[str, np.ndarray]:
        families = self._extract_families(inputs, context)
        return {name: model.predict(families[name]) for name, model in zip(families, self.models_, strict=True)}

    def predict(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        components = np.stack(list(self.predict_components(inputs, context).values()), axis=1)
        blended = self.target_mean_ + (components - self.target_mean_) @ self.blend_weights_
        return shrink_towards_grades(self.grades_, blended)

    def extract_features(self, inputs: Sequence[ModelInput], context: RunContext) -> list[np.ndarray]:
        families = self._extract_families(inputs, context)
        return [families["spots"], families.get("DINOv2 content", families["colour"])]

    def _extract_families(self, inputs: Sequence[ModelInput], context: RunContext) -> dict[str, np.ndarray]:
        """Return an inputs × features matrix for each family, in the order of `models_`."""
        pretrained.verify_weights(self.pretrained_hashes_)
        matrices = extract_features(inputs, self.extractor_names_, context)
        families: dict[str, np.ndarray] = {}
        for extractor_name, features in zip(self.extractor_names_, matrices, strict=True):
            family_names = _FAMILIES_BY_EXTRACTOR[extractor_name]
            families |= dict(zip(family_names, np.hsplit(features, len(family_names)), strict=True))
        return families


def _fit_blend_weights(predictions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return non-negative weights for the columns of `predictions`.

    Iteratively reweighted least squares approximates the least absolute error, so a few wrong labels have little effect.
    """
    from scipy.optimize import nnls

    row_weights = np.ones(len(values))
    for _ in range(10):
        weights = nnls(predictions * row_weights[:, None], values * row_weights, maxiter=1000)[0]
        errors = np.abs(predictions @ weights - values)
        row_weights = np.maximum(errors / (np.median(errors) or 1), 0.5) ** -0.5
    return weights


def _select_grades(values: np.ndarray, held_out_predictions: np.ndarray) -> np.ndarray:
    """Return the distinct `values` if they are few and shrinking towards them lowers the held-out error, else none."""
    grades = np.unique(values)

    def compute_mae(predictions: np.ndarray) -> float:
        return np.abs(predictions.clip(grades[0], grades[-1]) - values).mean()

    if 2 < len(grades) <= min(_MAX_GRADE_COUNT, len(values) / 5):
        shrunk_predictions = shrink_towards_grades(grades, held_out_predictions)
        if compute_mae(shrunk_predictions) < compute_mae(held_out_predictions):
            return grades
    return grades[:0]


def shrink_towards_grades(grades: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Move each prediction towards the nearest of the sorted `grades`, by a smooth step that preserves their order."""
    if not len(grades):
        return predictions
    lower_indices = np.clip(np.searchsorted(grades, predictions) - 1, 0, len(grades) - 2)
    intervals = np.diff(grades)[lower_indices]
    fractions = (predictions - grades[lower_indices]) / intervals
    stepped_fractions = 0.5 + np.tanh(6 * (fractions - 0.5)) / (2 * np.tanh(3))
    return grades[lower_indices] + intervals * np.where(np.abs(fractions - 0.5) <= 0.5, stepped_fractions, fractions)


def _list_repositories(extractor_names: Sequence[str]) -> list[str]:
    return sorted({FEATURE_EXTRACTORS[name].repository for name in extractor_names} - {""})


def _get_extractor_names(inputs: Sequence[ModelInput], context: RunContext) -> list[str]:
    """Return the extractors to use, which are selected once for all folds of a run."""
    key = ("auto-extractors", context.time_budget_minutes)
    return context.get_or_compute(key, lambda: _select_extractors(inputs, context))


def _select_extractors(inputs: Sequence[ModelInput], context: RunContext) -> list[str]:
    """Return the extractors that suit the specimens' size, fit the time budget and have their weights available."""
    probed_inputs = inputs[:: -(-len(inputs) // _SIZE_PROBE_COUNT)]
    area_px = np.median(
        [load_crop(model_input, context).specimen_crop.rgb[..., 0].size for model_input in probed_inputs]
    )
    candidates = [name for name in _FAMILIES_BY_EXTRACTOR if name != "dinov2-grain" or area_px >= _MIN_GRAIN_AREA_PX]
    required_minutes = {name: len(inputs) * _SECONDS_PER_IMAGE.get(name, 0) / 60 for name in candidates}
    selected = [name for name in candidates if required_minutes[name] <= (context.time_budget_minutes or np.inf)]
    if selected != candidates:
        full_budget = np.ceil(max(required_minutes.values()))
        context.add_note(f"The time budget left some features out. All of them need a budget of {full_budget:.0f} min.")
    try:
        for repository in _list_repositories(selected):
            pretrained.locate_weights(repository)
    except pretrained.WeightsUnavailable as error:
        context.add_note(f"{error} This model uses colour, size and texture only, and may be less accurate.")
        return [name for name in selected if not FEATURE_EXTRACTORS[name].repository]
    return selected
