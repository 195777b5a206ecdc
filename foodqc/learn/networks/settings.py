"""Training hyperparameters. This module does not import torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EarlyStoppingSettings:
    """The hyperparameters of `early_stopping.train_with_early_stopping`."""

    max_steps: int
    """A budget in steps, unlike one in seconds, gives the same model every time."""
    learning_rate: float = 1e-4
    batch_size: int = 8
    weight_decay: float = 0
    max_stalled_epochs: int = 5
    """Training stops after this many consecutive epochs without a lower validation loss."""
    halve_after_epochs: int = 0
    """The learning rate is halved after every this many stalled epochs. 0 keeps it constant."""
    is_fine_tuning: bool = False
    """Freeze the batch normalisation statistics, and keep the initial weights if no epoch improves on them."""
