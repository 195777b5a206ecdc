"""The default segmenter: a light U-Net that works at the scale of the thinnest label and separates touching objects."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from foodqc.learn.estimators.segmentation.crops import CropBatch
from foodqc.learn.estimators.segmentation.pixel_segmenter import PixelSegmenter
from foodqc.learn.registry import register_method

if TYPE_CHECKING:
    import torch

_DEPTH_LOSS_WEIGHT = 3


@register_method
@dataclass
class AutoSegmenter(PixelSegmenter):
    """Trains `LightUNet` from random weights, with a softmax over the classes and a sigmoid for each depth map."""

    name = "auto"
    display_name = "Automatic"
    summary = "A light network for flecks, cells and muscles alike. It learns from a few photos. Start here."
    crop_size_px = 128
    cpu_batch_size = 5
    min_steps = 60
    separates_instances = True
    averages_rotations = True

    def build_network(self, *, is_new: bool) -> "torch.nn.Module":
        from foodqc.learn.networks.light_unet import LightUNet

        return LightUNet(len(self.classes_) + len(self.depth_labels))

    def create_optimisers(self, network: "torch.nn.Module") -> "list[torch.optim.Optimizer]":
        import torch

        from foodqc.learn.networks.muon import Muon

        hidden_kernels = []
        other_parameters = []
        for name, parameter in network.named_parameters():
            if parameter.dim() == 4 and "head" not in name:
                hidden_kernels.append(parameter)
            else:
                other_parameters.append(parameter)
        return [
            Muon(hidden_kernels, learning_rate=0.02, weight_decay=0.03),
            torch.optim.AdamW(other_parameters, 4e-3, weight_decay=0, fused=True),
        ]

    def compute_loss(self, network: "torch.nn.Module", batch: CropBatch) -> "torch.Tensor":
        import torch
        from torch.nn import functional

        from foodqc.learn.networks.losses import compute_dice_loss
        from foodqc.runtime.devices import to_batch

        class_count = len(self.classes_)
        logits = network(to_batch(batch.images)).float().contiguous()
        targets = torch.from_numpy(batch.targets).to(logits.device).permute(0, 3, 1, 2)
        class_ids = targets[:, 0].long()
        log_probabilities = logits[:, :class_count].log_softmax(dim=1)
        cross_entropy = functional.nll_loss(log_probabilities, class_ids)
        loss = cross_entropy + compute_dice_loss(log_probabilities[:, 1:].exp(), class_ids)
        if self.depth_labels:
            depth_loss = functional.binary_cross_entropy_with_logits(logits[:, class_count:], targets[:, 1:] / 255)
            loss = loss + _DEPTH_LOSS_WEIGHT * depth_loss
        return loss

    def compute_probabilities(self, logits: "torch.Tensor") -> "torch.Tensor":
        import torch

        class_count = len(self.classes_)
        class_probabilities = logits[:, :class_count].contiguous().softmax(dim=1)
        return torch.cat([class_probabilities, logits[:, class_count:].sigmoid()], dim=1)
