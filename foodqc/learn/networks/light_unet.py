"""The U-Net of the `auto` segmenter. Its attribute names and tensor shapes are part of the model format."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

_STAGE_CHANNELS = (32, 48, 64, 96)


def _build_convolution(
    in_channels: int, out_channels: int, kernel_size: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    padding = dilation * (kernel_size - 1) // 2
    convolution = nn.Conv2d(in_channels, out_channels, kernel_size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


class _ResidualBlock(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.layer = _build_convolution(channels, channels, dilation=dilation)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + self.layer(features)


def _build_encoder_stage(in_channels: int, out_channels: int) -> nn.Sequential:
    kernel_size = 4 if in_channels == 3 else 3
    downsampling = _build_convolution(in_channels, out_channels, kernel_size, stride=2)
    return nn.Sequential(downsampling, _ResidualBlock(out_channels))


class LightUNet(nn.Module):
    """Maps images, whose sides are multiples of 16, to `output_count` logits for each pixel.

    The first convolution moves each 2 × 2 block of pixels into channels, and a pixel shuffle restores them at the end.
    This loses no detail, and avoids the full-resolution layers with few channels, at which a CPU is slowest.
    """

    def __init__(self, output_count: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(_build_encoder_stage(*channels) for channels in pairwise([3, *_STAGE_CHANNELS]))
        self.middle = _ResidualBlock(_STAGE_CHANNELS[-1], dilation=2)
        self.narrow = nn.ModuleList(
            _build_convolution(in_channels, out_channels, kernel_size=1)
            for in_channels, out_channels in pairwise(_STAGE_CHANNELS[::-1])
        )
        self.up = nn.ModuleList(_ResidualBlock(channels) for channels in _STAGE_CHANNELS[-2::-1])
        self.head = nn.Conv2d(_STAGE_CHANNELS[0], 4 * output_count, 3, padding=1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features = images
        skip_connections = []
        for stage in self.down:
            features = stage(features)
            skip_connections.append(features)
        features = self.middle(skip_connections.pop())
        for projection, stage in zip(self.narrow, self.up, strict=True):
            features = stage(functional.interpolate(projection(features), scale_factor=2.0) + skip_connections.pop())
        return functional.pixel_shuffle(self.head(features), 2)
