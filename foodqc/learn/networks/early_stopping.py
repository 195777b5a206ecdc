"""Training a regression network with Adam on the squared error, with early stopping."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch

from foodqc.learn.data import RunContext
from foodqc.learn.networks.settings import EarlyStoppingSettings
from foodqc.learn.networks.training_loop import TrainingSchedule, run_training_loop

_PREDICTION_BATCH_SIZE = 128

InputLoader = Callable[[np.ndarray], torch.Tensor]
"""Returns the network's input for an array of row indices."""


def predict_rows(network: torch.nn.Module, get_inputs: InputLoader, row_indices: np.ndarray) -> np.ndarray:
    """Put `network` in evaluation mode, and return its first output for each of `row_indices`."""
    network.eval()
    predictions = []
    with torch.no_grad():
        for start in range(0, len(row_indices), _PREDICTION_BATCH_SIZE):
            inputs = get_inputs(row_indices[start : start + _PREDICTION_BATCH_SIZE])
            predictions.append(network(inputs)[:, 0].cpu().numpy())
    return np.concatenate(predictions)


def train_with_early_stopping(
    network: torch.nn.Module,
    get_inputs: InputLoader,
    targets: np.ndarray,
    validation_mask: np.ndarray,
    settings: EarlyStoppingSettings,
    context: RunContext,
) -> None:
    """Train `network` in place on the rows outside `validation_mask`, ending with its best weights on those inside."""
    rng = np.random.default_rng(context.seed)
    # Validation must stay cheap relative to training, so a small step budget validates on fewer rows.
    max_validation_rows = max(32, settings.max_steps * settings.batch_size // 20)
    validation_rows = rng.permutation(np.flatnonzero(validation_mask))[:max_validation_rows]
    target_tensor = torch.tensor(targets, dtype=torch.float32, device=next(network.parameters()).device)

    def compute_training_loss(row_indices: np.ndarray) -> torch.Tensor:
        return torch.nn.functional.mse_loss(network(get_inputs(row_indices))[:, 0], target_tensor[row_indices])

    def compute_validation_loss() -> float:
        errors = predict_rows(network, get_inputs, validation_rows) - targets[validation_rows]
        return float(np.mean(errors**2))

    optimiser = torch.optim.Adam(
        network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
    )
    training_rows = np.flatnonzero(~validation_mask)
    schedule = _EarlyStoppingSchedule(network, optimiser, settings, training_rows, compute_validation_loss, rng)
    run_training_loop(network, [optimiser], schedule, compute_training_loss, context)
    network.load_state_dict(schedule.best_state)


class _EarlyStoppingSchedule(TrainingSchedule[np.ndarray]):
    """Each block is an epoch, and each batch is an array of row indices."""

    def __init__(
        self,
        network: torch.nn.Module,
        optimiser: torch.optim.Optimizer,
        settings: EarlyStoppingSettings,
        training_rows: np.ndarray,
        compute_validation_loss: Callable[[], float],
        rng: np.random.Generator,
    ) -> None:
        self._network = network
        self._optimiser = optimiser
        self._settings = settings
        self._training_rows = training_rows
        self._compute_validation_loss = compute_validation_loss
        self._rng = rng
        self._step_count = 0
        self._stalled_epoch_count = 0
        self._best_loss = compute_validation_loss() if settings.is_fine_tuning else np.inf
        self.best_state = deepcopy(network.state_dict())

    def is_finished(self) -> bool:
        has_stalled = self._stalled_epoch_count >= self._settings.max_stalled_epochs
        return has_stalled or self._step_count >= self._settings.max_steps

    def start_block(self) -> list[np.ndarray]:
        self._network.train(not self._settings.is_fine_tuning)
        batch_count = max(1, round(len(self._training_rows) / self._settings.batch_size))
        batches = np.array_split(self._rng.permutation(self._training_rows), batch_count)
        return batches[: self._settings.max_steps - self._step_count]

    def get_progress(self, step_index: int) -> float:
        return (self._step_count + step_index) / self._settings.max_steps

    def finish_block(self, step_count: int, mean_loss: float) -> None:
        self._step_count += step_count
        validation_loss = self._compute_validation_loss()
        if validation_loss < self._best_loss:
            self._best_loss = validation_loss
            self.best_state = deepcopy(self._network.state_dict())
            self._stalled_epoch_count = 0
            return
        self._stalled_epoch_count += 1
        halve_after_epochs = self._settings.halve_after_epochs
        if halve_after_epochs and self._stalled_epoch_count % halve_after_epochs == 0:
            self._optimiser.param_groups[0]["lr"] /= 2
