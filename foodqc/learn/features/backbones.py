"""Pretrained backbone networks, and features from frozen ones. Importing this module imports torch."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import timm
import torch

from foodqc.runtime import pretrained
from foodqc.runtime.devices import move_to_device, run_in_batches, to_batch


def create_backbone(repository: str, *, load_pretrained: bool = True, **options: object) -> torch.nn.Module:
    """Return a timm model without its classifier. Pass `load_pretrained=False` when stored weights will be loaded."""
    overlay = {"file": str(pretrained.locate_weights(repository))} if load_pretrained else None
    name = repository.removeprefix("timm/")
    return timm.create_model(name, pretrained=load_pretrained, pretrained_cfg_overlay=overlay, num_classes=0, **options)


@cache
def get_frozen_backbone(repository: str, **options: bool) -> torch.nn.Module:
    """Return the process's shared instance of a backbone, on the compute device and without gradients."""
    return move_to_device(create_backbone(repository, **options).eval().requires_grad_(False))


def compute_dinov2_tokens(images: Sequence[np.ndarray], layers: Sequence[int]) -> list[np.ndarray]:
    """Return images × rows × columns × 384 patch tokens for each of `layers`. Image sides must be multiples of 14."""
    network = get_frozen_backbone(pretrained.DINOV2, dynamic_img_size=True)

    def run_batch(batch: Sequence[np.ndarray]) -> np.ndarray:
        feature_maps = network.forward_intermediates(
            to_batch(batch), indices=list(layers), norm=True, stop_early=True, intermediates_only=True
        )
        return torch.stack(feature_maps, dim=1).permute(0, 1, 3, 4, 2).float().cpu().numpy()

    return list(run_in_batches(run_batch, images, cpu_batch_size=4).swapaxes(0, 1))


def compute_resnet18_features(images: Sequence[np.ndarray]) -> np.ndarray:
    """Return images × 512 pooled features."""

    def run_batch(batch: Sequence[np.ndarray]) -> np.ndarray:
        return get_frozen_backbone(pretrained.RESNET18)(to_batch(batch)).float().cpu().numpy()

    return run_in_batches(run_batch, images, cpu_batch_size=8)
