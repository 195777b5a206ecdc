"""The pork floss paper's CRE-MRCNN. Its attribute names and tensor shapes are part of the model format."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

_COARSE_STRIDE = 32
_FINE_STRIDE = 16


def _build_convolutions(channel_counts: Sequence[int], *, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    """Return a 3 × 3 convolution block for each consecutive pair of `channel_counts`."""
    blocks = []
    for in_channels, out_channels in pairwise(channel_counts):
        convolution = nn.Conv2d(in_channels, out_channels, 3, stride, padding=dilation, dilation=dilation)
        blocks.append(nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.LeakyReLU(0.2)))
    return nn.Sequential(*blocks)


class CreMrcnn(nn.Module):
    """Maps images, whose sides are multiples of 32, to `output_count` logits for each pixel.

    With `base_channels` of 64, an image of 512 × 512 px is encoded as 16 × 16 × 1024.
    """

    def __init__(self, output_count: int, base_channels: int) -> None:
        super().__init__()
        stage_channels = [base_channels * 2**stage for stage in range(5)]
        channels = stage_channels[-1]
        self.encoder = _build_convolutions([3, *stage_channels], stride=2)
        self.binarised = nn.Sequential(nn.Conv2d(1, channels, 8, 8), nn.LeakyReLU(0.2), nn.MaxPool2d(4))
        self.coarse = _build_convolutions([channels, *stage_channels[1:]], dilation=2)
        self.fine = _build_convolutions([channels, *stage_channels[1:]], dilation=2)
        self.residual = nn.ModuleList(
            nn.Sequential(nn.Conv1d(channels, channels, 3, padding=1), nn.LeakyReLU(0.2)) for _ in range(4)
        )
        self.attention = nn.Linear(channels, 3 * channels)
        self.coarse_head = nn.Conv2d(channels, output_count * _COARSE_STRIDE**2, 1)
        self.fine_head = nn.Conv2d(channels, output_count * _FINE_STRIDE**2, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        grey = images.mean(dim=1, keepdim=True)
        binary = (grey > grey.mean(dim=(2, 3), keepdim=True)).to(grey.dtype)
        coupled = self.encoder(images) + self.binarised(binary)

        fine = self.fine(functional.interpolate(coupled, scale_factor=2.0))
        sequence = fine.flatten(2)
        for layer in self.residual:
            sequence = sequence + layer(sequence)
        query, key, value = self.attention(sequence.transpose(1, 2))[:, None].chunk(3, -1)
        attended = functional.scaled_dot_product_attention(query, key, value)
        fine = (sequence + attended[:, 0].transpose(1, 2)).reshape(fine.shape)

        coarse_logits = functional.pixel_shuffle(self.coarse_head(self.coarse(coupled)), _COARSE_STRIDE)
        return coarse_logits + functional.pixel_shuffle(self.fine_head(fine), _FINE_STRIDE)
