"""CRE-MRCNN, the pork floss paper's network for segmenting knots."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from foodqc.learn.estimators.segmentation.dice_segmenter import DiceSegmenter
from foodqc.learn.registry import register_method
from foodqc.learn.settings import define_setting

if TYPE_CHECKING:
    import torch


@register_method
@dataclass
class CreMrcnnSegmenter(DiceSegmenter):
    """Trains `networks.cre_mrcnn.CreMrcnn` from random weights."""

    name = "cre-mrcnn"
    display_name = "CRE-MRCNN"
    summary = "The pork floss paper's network for knots. It needs hours of training, or a GPU."
    crop_size_px = 256
    cpu_batch_size = 2
    probability_threshold = 0.74

    width: int = define_setting(16, "Width (the paper's is 64)", minimum=2, maximum=64)
    """The channel count of the first layer."""

    def build_network(self, *, is_new: bool) -> "torch.nn.Module":
        from foodqc.learn.networks.cre_mrcnn import CreMrcnn

        return CreMrcnn(len(self.classes_) - 1, self.width)

    def create_optimisers(self, network: "torch.nn.Module") -> "list[torch.optim.Optimizer]":
        import torch

        return [torch.optim.Adam(network.parameters(), 1e-4, betas=(0.479, 0.999), fused=True)]
