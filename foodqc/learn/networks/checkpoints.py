"""Checkpoints of a time-budgeted training run: the weights, the optimiser states and the history so far.

This module uses no `Schema`, so that the training loop and its tests run on a GPU machine without pydantic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from foodqc.errors import FoodQCError
from foodqc.learn.container import decode_container, encode_container
from foodqc.learn.data import StepSchedule
from foodqc.runtime import devices

# The stored keys, which checkpoints of FoodQC 0.2.0 have too.
_WEIGHTS_KEY = "weights"
_OPTIMISER_STATES_KEY = "states"
_STEP_SCHEDULE_KEY = "pace"
_LOSSES_KEY = "losses"
_ELAPSED_SECONDS_KEY = "spent"

type _OptimiserState = dict[str, dict[str, np.ndarray]]
"""The state arrays of each parameter, by the parameter's index as a JSON key."""


@dataclass
class TrainingHistory:
    """The completed blocks of a run."""

    step_schedule: StepSchedule = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    """The mean loss of each block."""
    elapsed_seconds: float = 0.0

    def get_loss_curve(self) -> list[tuple[int, float]]:
        """Return the step count and the mean loss of each block."""
        return [(step_count, loss) for (step_count, _, _), loss in zip(self.step_schedule, self.losses, strict=True)]


def create_checkpoint(
    network: torch.nn.Module, optimisers: Sequence[torch.optim.Optimizer], history: TrainingHistory
) -> bytes:
    """Serialize everything that `restore_checkpoint` needs."""
    contents = {
        _WEIGHTS_KEY: devices.get_weights(network),
        _OPTIMISER_STATES_KEY: [_get_optimiser_state(optimiser) for optimiser in optimisers],
        _STEP_SCHEDULE_KEY: history.step_schedule,
        _LOSSES_KEY: history.losses,
        _ELAPSED_SECONDS_KEY: history.elapsed_seconds,
    }
    return encode_container(contents)


def restore_checkpoint(
    checkpoint: bytes, network: torch.nn.Module, optimisers: Sequence[torch.optim.Optimizer]
) -> TrainingHistory:
    """Load `checkpoint` into `network` and `optimisers`, and return its history."""
    contents = decode_container(checkpoint)
    if not isinstance(contents, dict):
        raise FoodQCError(f"`checkpoint` must hold a dictionary; got {type(contents).__name__}.")
    devices.load_weights(network, contents[_WEIGHTS_KEY])
    for optimiser, optimiser_state in zip(optimisers, contents[_OPTIMISER_STATES_KEY], strict=True):
        _load_optimiser_state(optimiser, optimiser_state)
    step_schedule = [tuple(block) for block in contents[_STEP_SCHEDULE_KEY]]
    return TrainingHistory(step_schedule, contents[_LOSSES_KEY], contents[_ELAPSED_SECONDS_KEY])


def _get_optimiser_state(optimiser: torch.optim.Optimizer) -> _OptimiserState:
    return {
        str(index): {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        for index, tensors in optimiser.state_dict()["state"].items()
    }


def _load_optimiser_state(optimiser: torch.optim.Optimizer, state: _OptimiserState) -> None:
    tensors_by_index = {
        int(index): {name: torch.tensor(array) for name, array in arrays.items()} for index, arrays in state.items()
    }
    optimiser.load_state_dict(optimiser.state_dict() | {"state": tensors_by_index})
    # Fused updates require each state tensor to have the memory layout of its parameter.
    for parameter, tensors in optimiser.state.items():
        tensors.update(
            {name: torch.empty_like(parameter).copy_(tensor) for name, tensor in tensors.items() if tensor.dim()}
        )
