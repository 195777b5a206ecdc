"""SAM's image encoder, and the ONNX export of its mask decoder. Importing this module imports torch."""

import io
import warnings
from functools import cache

import numpy as np
import safetensors.numpy
import torch

from foodqc.assist.decoder import FEATURE_NAMES, INPUT_SIZE_PX, MASK_SIZE
from foodqc.imaging.preprocess import resize_image
from foodqc.runtime import pretrained
from foodqc.runtime.devices import get_device, to_batch

_FEATURE_SHAPES = ((32, 256, 256), (64, 128, 128), (256, 64, 64))
"""Channels × height × width for each of `FEATURE_NAMES`."""


@cache
def _load_sam() -> torch.nn.Module:
    weights_directory = pretrained.locate_weights(pretrained.SAM).parent
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers.Sam2Model.from_pretrained(weights_directory).eval().requires_grad_(False).to(get_device())


@torch.inference_mode()
def embed_image(rgb: np.ndarray) -> bytes:
    """Stretch `rgb` to SAM's square input, and return its feature maps as about 8 MB of safetensors."""
    feature_maps = _load_sam().get_image_embeddings(to_batch([resize_image(rgb, INPUT_SIZE_PX, INPUT_SIZE_PX)]))
    arrays = [feature_map.half().contiguous().cpu().numpy() for feature_map in feature_maps]
    return safetensors.numpy.save(dict(zip(FEATURE_NAMES, arrays, strict=True)))


class _ExportableDecoder(torch.nn.Module):
    """Returns the logits and predicted IoU of four masks: one for a prompt of several points, three for one click."""

    def __init__(self, sam: torch.nn.Module) -> None:
        super().__init__()
        self.prompt_encoder = sam.prompt_encoder
        self.mask_decoder = sam.mask_decoder
        self.register_buffer("positions", sam.get_image_wide_positional_embeddings())

    def forward(
        self, fine: torch.Tensor, medium: torch.Tensor, coarse: torch.Tensor, points: torch.Tensor, labels: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        decoder = self.mask_decoder
        point_tokens = self.prompt_encoder._embed_points(points, labels, pad=True)
        output_tokens = torch.cat(
            [decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight]
        )
        tokens = torch.cat([output_tokens[None, None], point_tokens], dim=2)
        image = coarse + self.prompt_encoder.no_mask_embed.weight.reshape(1, -1, 1, 1)
        tokens, image = decoder.transformer(tokens, image, self.positions, None)
        image = image.transpose(2, 3).reshape(1, *_FEATURE_SHAPES[-1])
        image = decoder.activation(decoder.upscale_layer_norm(decoder.upscale_conv1(image) + medium))
        image = decoder.activation(decoder.upscale_conv2(image) + fine)
        mask_weights = torch.cat(
            [mlp(tokens[0, :, 2 + index]) for index, mlp in enumerate(decoder.output_hypernetworks_mlps)]
        )
        logits = (mask_weights @ image.reshape(32, -1)).reshape(4, MASK_SIZE, MASK_SIZE)
        return logits, decoder.iou_prediction_head(tokens[0, 0, 1])


def export_decoder() -> bytes:
    """Return the mask decoder as ONNX, so that the web server can respond to clicks without importing torch."""
    features = [torch.zeros(1, *shape) for shape in _FEATURE_SHAPES]
    example_inputs = (*features, torch.zeros(1, 1, 2, 2), torch.ones(1, 1, 2, dtype=torch.int64))
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _ExportableDecoder(_load_sam()).eval(),
            tuple(tensor.to(get_device()) for tensor in example_inputs),
            buffer,
            input_names=[*FEATURE_NAMES, "points", "labels"],
            dynamic_axes={"points": {2: "clicks"}, "labels": {2: "clicks"}},
            opset_version=20,
            dynamo=False,
        )
    return buffer.getvalue()
