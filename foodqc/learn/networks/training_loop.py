"""The gradient descent loop of every network. A `TrainingSchedule` supplies its batches and decides when it stops."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from typing import ClassVar

import torch

from foodqc.learn.data import RunContext
from foodqc.runtime import devices


class TrainingSchedule[Batch](ABC):
    """Divides training into blocks of steps, such as epochs, and acts between the blocks."""

    uses_mixed_precision: ClassVar[bool] = False
    max_gradient_norm: ClassVar[float | None] = None

    @abstractmethod
    def is_finished(self) -> bool:
        """Return whether training should stop before the next block."""

    @abstractmethod
    def start_block(self) -> Iterable[Batch]:
        """Prepare the network and the optimisers for the next block, and return its batches: at least one."""

    @abstractmethod
    def get_progress(self, step_index: int) -> float:
        """Return the fraction of the run that is done before step `step_index` of the current block."""

    @abstractmethod
    def finish_block(self, step_count: int, mean_loss: float) -> None:
        """Record a completed block."""

    def reduce_batch_size(self) -> bool:
        """Handle an out-of-memory error. Return whether the block should be restarted with smaller batches."""
        return False


def run_training_loop[Batch](
    network: torch.nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    schedule: TrainingSchedule[Batch],
    compute_loss: Callable[[Batch], torch.Tensor],
    context: RunContext,
) -> None:
    """Train `network` in place, minimising `compute_loss` on the batches of `schedule`."""

    def run_step(batch: Batch) -> torch.Tensor:
        network.zero_grad()
        with devices.use_mixed_precision() if schedule.uses_mixed_precision else nullcontext():
            loss = compute_loss(batch)
        loss.backward()
        if schedule.max_gradient_norm is not None:
            torch.nn.utils.clip_grad_norm_(network.parameters(), schedule.max_gradient_norm)
        for optimiser in optimisers:
            optimiser.step()
        return loss.detach()

    while not schedule.is_finished():
        step_count = 0
        total_loss = 0.0
        try:
            for batch in schedule.start_block():
                context.report_progress(schedule.get_progress(step_count), "Training the network")
                total_loss += run_step(batch)
                step_count += 1
        except torch.OutOfMemoryError:
            if not schedule.reduce_batch_size():
                raise
        else:
            schedule.finish_block(step_count, float(total_loss) / step_count)
