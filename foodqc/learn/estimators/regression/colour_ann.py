"""The kimchi sauce paper's network on colorimeter readings. It needs no image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foodqc.learn.contracts import Regressor
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.dense import fit_dense_network
from foodqc.learn.evaluation.splits import select_validation_mask
from foodqc.learn.networks.settings import EarlyStoppingSettings
from foodqc.learn.registry import register_method
from foodqc.learn.settings import define_setting
from foodqc.learn.stored_schema import StoredField

_HIDDEN_SIZES = (64, 32, 16, 8)
_MIN_EPOCH_ROW_COUNT = 400
"""A smaller set is repeated, so that the five epochs that early stopping waits have enough steps to show progress."""
_PERMUTATION_COUNT = 30


@register_method
@dataclass
class ColourANN(Regressor):
    """A fully connected network on min-max scaled readings."""

    name = "colour-ann"
    display_name = "Colorimeter network"
    summary = (
        "A small network on a colorimeter's L*, a* and b*. No photo is needed: type three numbers for an estimate."
    )
    stored_fields = (
        StoredField("minimums_", format_1_key="low_"),
        StoredField("ranges_", format_1_key="range_"),
        StoredField("network_"),
    )

    readings: str = define_setting("L,a,b", "Input attributes, separated by commas")

    @property
    def input_attributes(self) -> list[str]:
        return [name.strip() for name in self.readings.split(",")]

    def fit(self, inputs: Sequence[ModelInput], values: np.ndarray, context: RunContext) -> Self:
        # The last column of the table, and the last element of `minimums_` and `ranges_`, is the target.
        table = np.column_stack([_stack_readings(inputs), values])
        ranges = np.ptp(table, axis=0)
        self.minimums_ = table.min(axis=0)
        self.ranges_ = np.where(ranges > 0, ranges, 1)
        scaled_table = (table - self.minimums_) / self.ranges_
        repeat_count = -(-_MIN_EPOCH_ROW_COUNT // len(inputs))
        row_indices = np.tile(np.arange(len(inputs)), repeat_count)
        self.network_ = fit_dense_network(
            scaled_table[row_indices, :-1],
            scaled_table[row_indices, -1],
            select_validation_mask(inputs, values, context.seed)[row_indices],
            _HIDDEN_SIZES,
            EarlyStoppingSettings(max_steps=20_000, learning_rate=1e-3, batch_size=14),
            context,
        )
        return self

    def predict(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        return self.predict_readings(_stack_readings(inputs))

    def predict_readings(self, readings: np.ndarray) -> np.ndarray:
        """Return predictions for an array with the input attributes on its last axis."""
        scaled_readings = (readings - self.minimums_[:-1]) / self.ranges_[:-1]
        return self.minimums_[-1] + self.ranges_[-1] * self.network_.predict(scaled_readings)

    def extract_features(self, inputs: Sequence[ModelInput], context: RunContext) -> list[np.ndarray]:
        return [_stack_readings(inputs)]

    def compute_importance(
        self, inputs: Sequence[ModelInput], values: np.ndarray, context: RunContext
    ) -> dict[str, float]:
        readings = _stack_readings(inputs)
        rng = np.random.default_rng(context.seed)
        unpermuted_mae = np.abs(self.predict_readings(readings) - values).mean()
        importance = {}
        for column_index, name in enumerate(self.input_attributes):
            permuted = np.tile(readings, (_PERMUTATION_COUNT, 1, 1))
            permuted[..., column_index] = rng.permuted(permuted[..., column_index], axis=1)
            importance[name] = float(np.abs(self.predict_readings(permuted) - values).mean() - unpermuted_mae)
        return importance


def _stack_readings(inputs: Sequence[ModelInput]) -> np.ndarray:
    return np.array([model_input.readings for model_input in inputs], float)
