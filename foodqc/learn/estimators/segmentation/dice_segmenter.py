"""The base class of networks with one sigmoid output for each foreground class, trained by Dice loss."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from foodqc.learn.estimators.segmentation.crops import CropBatch
from foodqc.learn.estimators.segmentation.pixel_segmenter import PixelSegmenter

if TYPE_CHECKING:
    import torch


class DiceSegmenter(PixelSegmenter):
    """The loss and thresholding of the pork floss paper's pixel networks."""

    tile_size_px = 512
    tile_margin_px = 64
    probability_threshold: ClassVar[float]
    """A pixel is background unless the sigmoid of some class exceeds this."""

    def compute_loss(self, network: "torch.nn.Module", batch: CropBatch) -> "torch.Tensor":
        import torch

        from foodqc.learn.networks.losses import compute_dice_loss
        from foodqc.runtime.devices import to_batch

        probabilities = network(to_batch(batch.images)).float().sigmoid()
        class_ids = torch.from_numpy(batch.targets[..., 0].astype(np.int64)).to(probabilities.device)
        return compute_dice_loss(probabilities, class_ids)

    def compute_probabilities(self, logits: "torch.Tensor") -> "torch.Tensor":
        import torch

        # The logits are shifted so that a class ties with the background at `probability_threshold`.
        threshold_logit = np.log(self.probability_threshold / (1 - self.probability_threshold))
        foreground = (logits - threshold_logit).sigmoid()
        background = 1 - foreground.amax(dim=1, keepdim=True)
        return torch.cat([background, foreground], dim=1)
