"""Loss functions for segmentation."""

import torch

_DICE_SMOOTHING_PX = 10


def compute_dice_loss(probabilities: torch.Tensor, class_ids: torch.Tensor) -> torch.Tensor:
    """Return one minus the mean soft Dice coefficient of the foreground classes.

    `probabilities` is images × classes × height × width, without a channel for the background. `class_ids` is
    images × height × width, with 0 for the background.
    """
    foreground_ids = torch.arange(1, probabilities.shape[1] + 1, device=class_ids.device)
    one_hot = class_ids[:, None] == foreground_ids[:, None, None]
    intersections = (probabilities * one_hot).sum(dim=(0, 2, 3))
    totals = (probabilities + one_hot).sum(dim=(0, 2, 3))
    return 1 - ((2 * intersections + _DICE_SMOOTHING_PX) / (totals + _DICE_SMOOTHING_PX)).mean()
