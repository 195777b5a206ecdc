"""Training within a time budget, in a way that can be resumed and reproduced exactly.

Steps are grouped into blocks of about one second. The elapsed time determines each block's length and learning rate,
and these are recorded as the run's step schedule. A run that is given a step schedule follows it and ignores the clock.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

from foodqc.learn.data import RunContext
from foodqc.learn.networks.checkpoints import TrainingHistory, create_checkpoint, restore_checkpoint
from foodqc.learn.networks.training_loop import TrainingSchedule, run_training_loop
from foodqc.runtime import devices

CHECKPOINT_INTERVAL_SECONDS = 15

type BatchSampler[Batch] = Callable[[np.random.Generator, int], Batch]
"""Returns a random batch of the requested size."""


@dataclass(frozen=True)
class TimeBudget:
    """The length of a run."""

    seconds: float
    min_steps: int = 1
    """These are taken even if they exceed `seconds`."""


def train_with_time_budget[Batch](
    network: torch.nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    sample_batch: BatchSampler[Batch],
    compute_loss: Callable[[Batch], torch.Tensor],
    context: RunContext,
    *,
    cpu_batch_size: int,
    budget: TimeBudget,
    run_key: str,
) -> None:
    """Train `network` in place, resuming from a checkpoint if `context` has one.

    `run_key` is a hexadecimal digest of the training data. It seeds the batches, and identifies the run among the
    checkpoints, step schedules and loss curves of `context`.
    """
    history = TrainingHistory()
    checkpoint = None if context.checkpoints is None else context.checkpoints.read(run_key)
    if checkpoint:
        history = restore_checkpoint(checkpoint, network, optimisers)
        context.add_note("Training was interrupted, and resumed from a checkpoint.")
    network.train()
    with ThreadPoolExecutor(1) as prefetcher:
        schedule = _TimeBudgetSchedule(
            network, optimisers, sample_batch, prefetcher, history, context, cpu_batch_size, budget, run_key
        )
        run_training_loop(network, optimisers, schedule, compute_loss, context)
    context.step_schedules[run_key] = history.step_schedule


def _get_learning_rate_factor(progress: float) -> float:
    """Warm up linearly over the first 3% of the run, and decay linearly to 0 over the last 70%."""
    return min(1, 0.1 + 30 * progress, (1 - progress) / 0.7)


class _TimeBudgetSchedule[Batch](TrainingSchedule[Batch]):
    """Appends each completed block to `history`, and writes the checkpoints."""

    uses_mixed_precision = True
    max_gradient_norm = 5

    def __init__(
        self,
        network: torch.nn.Module,
        optimisers: Sequence[torch.optim.Optimizer],
        sample_batch: BatchSampler[Batch],
        prefetcher: Executor,
        history: TrainingHistory,
        context: RunContext,
        cpu_batch_size: int,
        budget: TimeBudget,
        run_key: str,
    ) -> None:
        self._network = network
        self._optimisers = optimisers
        self._sample_batch = sample_batch
        self._prefetcher = prefetcher
        self._history = history
        self._context = context
        self._budget = budget
        self._run_key = run_key
        self._replayed_schedule = context.step_schedules.get(run_key)
        self._base_rates = [(group, group["lr"]) for optimiser in optimisers for group in optimiser.param_groups]
        self._block_step_count = 1
        self._batch_size = cpu_batch_size * devices.get_batch_multiplier()
        self._progress = 0.0
        self._start_time = time.monotonic() - history.elapsed_seconds
        self._last_checkpoint_seconds = history.elapsed_seconds
        context.loss_curves[run_key] = history.get_loss_curve()

    def is_finished(self) -> bool:
        if self._replayed_schedule:
            return len(self._history.step_schedule) >= len(self._replayed_schedule)
        return self._get_budget_fraction() >= 1

    def start_block(self) -> Iterable[Batch]:
        block_index = len(self._history.step_schedule)
        if self._replayed_schedule:
            self._block_step_count, self._batch_size, self._progress = self._replayed_schedule[block_index]
        else:
            self._progress = round(self._get_budget_fraction(), 4)
        rng = np.random.default_rng([self._context.seed, block_index, int(self._run_key[:8], 16)])
        torch.manual_seed(int(rng.integers(2**31)))
        for group, base_rate in self._base_rates:
            group["lr"] = base_rate * _get_learning_rate_factor(self._progress)

        batch_sizes = [self._batch_size] * self._block_step_count
        if devices.is_using_gpu():
            # Prefetching keeps a GPU busy. On a CPU, training already uses every core.
            return self._prefetcher.map(lambda size: self._sample_batch(rng, size), batch_sizes)
        return (self._sample_batch(rng, size) for size in batch_sizes)

    def get_progress(self, step_index: int) -> float:
        return self._progress

    def finish_block(self, step_count: int, mean_loss: float) -> None:
        self._history.step_schedule.append((step_count, self._batch_size, self._progress))
        self._history.losses.append(mean_loss)
        self._context.loss_curves[self._run_key].append((step_count, mean_loss))

        elapsed_seconds = time.monotonic() - self._start_time
        block_seconds = elapsed_seconds - self._history.elapsed_seconds
        self._history.elapsed_seconds = elapsed_seconds
        target_block_seconds = min(1, self._budget.seconds / 40)
        self._block_step_count = int(np.clip(target_block_seconds * step_count / block_seconds, 1, 2 * step_count))
        self._write_checkpoint_if_due()

    def reduce_batch_size(self) -> bool:
        if self._batch_size == 1:
            return False
        self._batch_size //= 2
        self._replayed_schedule = None
        return True

    def _get_budget_fraction(self) -> float:
        total_step_count = sum(step_count for step_count, _, _ in self._history.step_schedule)
        return min(self._history.elapsed_seconds / self._budget.seconds, total_step_count / self._budget.min_steps)

    def _write_checkpoint_if_due(self) -> None:
        if self._context.checkpoints is None:
            return
        interval_seconds = min(CHECKPOINT_INTERVAL_SECONDS, self._budget.seconds / 4)
        unsaved_seconds = self._history.elapsed_seconds - self._last_checkpoint_seconds
        if unsaved_seconds > interval_seconds or self._get_budget_fraction() >= 1:
            checkpoint = create_checkpoint(self._network, self._optimisers, self._history)
            self._context.checkpoints.write(self._run_key, checkpoint)
            self._last_checkpoint_seconds = self._history.elapsed_seconds
