"""Features from frozen pretrained networks. torch is imported only when they are computed."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from foodqc.imaging.preprocess import ORIENTATION_COUNT, centre_on_black, orient_image, resize_image, to_lab
from foodqc.learn.features.extractor import FeatureExtractor
from foodqc.learn.features.image_crop import ImageCrop
from foodqc.runtime import pretrained

RESNET18_INPUT_SIZES_PX = (160, 224, 320, 448, 640)
RESNET18_FEATURE_COUNT = 512
DINOV2_PATCH_SIZE_PX = 14
DINOV2_GRAIN_TOKEN_COUNT = 800


def compute_orientation_features(crop: ImageCrop, size_px: int) -> np.ndarray:
    """Return 8 orientations × 512 ResNet-18 features, flattened, of the specimen centred on a black square."""
    from foodqc.learn.features.backbones import compute_resnet18_features

    square = centre_on_black(crop.rgb, crop.specimen_mask, size_px)
    return compute_resnet18_features([orient_image(square, index) for index in range(ORIENTATION_COUNT)]).ravel()


def _compute_dinov2_features(full_crop: ImageCrop, token_count: int, layers: Sequence[int]) -> np.ndarray:
    """Return the mean token of the specimen in each of `layers`, concatenated.

    Tokens are weighted by squared chroma, which reduces the influence of glare and trays.
    """
    from foodqc.learn.features.backbones import compute_dinov2_tokens

    crop = full_crop.specimen_crop
    height, width = crop.rgb.shape[:2]
    row_count = int(np.clip(round(np.sqrt(token_count * height / width)), 2, token_count // 2))
    column_count = round(token_count / row_count)
    pixel_weights = (to_lab(crop.rgb)[..., 1:] ** 2).sum(axis=2) + 0.01
    if crop.mask is not None:
        pixel_weights = pixel_weights * crop.mask
    token_weights = resize_image(pixel_weights, column_count, row_count).clip(1e-6).ravel()
    rgb = resize_image(crop.rgb, DINOV2_PATCH_SIZE_PX * column_count, DINOV2_PATCH_SIZE_PX * row_count)
    layer_tokens = compute_dinov2_tokens([rgb], layers)
    return np.concatenate(
        [np.average(tokens.reshape(len(token_weights), -1), 0, token_weights) for tokens in layer_tokens]
    )


DEEP_EXTRACTORS = {
    "dinov2-whole": FeatureExtractor(
        partial(_compute_dinov2_features, token_count=256, layers=(3, 5, 9)), pretrained.DINOV2
    ),
    "dinov2-grain": FeatureExtractor(
        partial(_compute_dinov2_features, token_count=DINOV2_GRAIN_TOKEN_COUNT, layers=(1,)), pretrained.DINOV2
    ),
    **{
        f"resnet18-{size_px}": FeatureExtractor(
            partial(compute_orientation_features, size_px=size_px), pretrained.RESNET18
        )
        for size_px in RESNET18_INPUT_SIZES_PX
    },
}
