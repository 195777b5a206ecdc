"""U-Net++, one of the pork floss paper's comparators."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from foodqc.learn.estimators.segmentation.dice_segmenter import DiceSegmenter
from foodqc.learn.registry import register_method
from foodqc.learn.stored_schema import StoredField
from foodqc.runtime import pretrained

if TYPE_CHECKING:
    import torch


@register_method
@dataclass
class UnetPlusPlusSegmenter(DiceSegmenter):
    """Fine-tunes U-Net++ with a pretrained ResNet-18 encoder."""

    name = "unet++"
    display_name = "U-Net++"
    summary = "U-Net++ on a pretrained ResNet-18. A comparator."
    crop_size_px = 128
    cpu_batch_size = 4
    probability_threshold = 0.5
    stored_fields = (StoredField("pretrained_hashes_", format_1_key="started_from_"),)

    def build_network(self, *, is_new: bool) -> "torch.nn.Module":
        import segmentation_models_pytorch as smp
        from safetensors.torch import load_file

        network = smp.UnetPlusPlus("resnet18", encoder_weights=None, classes=len(self.classes_) - 1)
        if is_new:
            self.pretrained_hashes_ = pretrained.get_weight_hashes([pretrained.RESNET18])
            network.encoder.load_state_dict(load_file(pretrained.locate_weights(pretrained.RESNET18)))
        return network

    def create_optimisers(self, network: "torch.nn.Module") -> "list[torch.optim.Optimizer]":
        import torch

        return [torch.optim.Adam(network.parameters(), 1e-3, fused=True)]
