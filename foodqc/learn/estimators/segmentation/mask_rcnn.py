"""torchvision's Mask R-CNN, one of the pork floss paper's comparators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np
import shapely

from foodqc.imaging.patches import Window
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.segmentation.crops import CropBatch
from foodqc.learn.estimators.segmentation.network_segmenter import NetworkSegmenter, scale_regions
from foodqc.learn.estimators.segmentation.tiles import Tile, iterate_tiles
from foodqc.learn.registry import register_method
from foodqc.learn.stored_schema import StoredField
from foodqc.regions.raster import polygonize_mask, rasterize_instances
from foodqc.regions.shapes import LabelledGeometry
from foodqc.runtime import pretrained

if TYPE_CHECKING:
    import torch

_TILE_SIZE_PX = 512
_TILE_MARGIN_PX = 64


@register_method
@dataclass
class MaskRcnnSegmenter(NetworkSegmenter):
    """Fine-tunes Mask R-CNN with a pretrained ResNet-50 backbone. Its target channels are class id and instance id."""

    name = "mask-rcnn"
    display_name = "Mask R-CNN"
    summary = "Mask R-CNN on a pretrained ResNet-50. A comparator: slow without a GPU."
    crop_size_px = 192
    cpu_batch_size = 1
    stored_fields = (StoredField("pretrained_hashes_", format_1_key="started_from_"),)

    def build_network(self, *, is_new: bool) -> "torch.nn.Module":
        import torchvision
        from safetensors.torch import load_file
        from torchvision.models import detection

        backbone = torchvision.models.resnet50(norm_layer=torchvision.ops.FrozenBatchNorm2d)
        if is_new:
            self.pretrained_hashes_ = pretrained.get_weight_hashes([pretrained.RESNET50])
            backbone.load_state_dict(load_file(pretrained.locate_weights(pretrained.RESNET50)))
        anchor_sizes = [(8 * 2**level,) for level in range(5)]
        network = detection.MaskRCNN(
            detection.backbone_utils._resnet_fpn_extractor(backbone, trainable_layers=3),
            len(self.labels_) + 1,
            rpn_anchor_generator=detection.rpn.AnchorGenerator(anchor_sizes, [(0.5, 1, 2)] * len(anchor_sizes)),
            box_batch_size_per_image=64,
            box_score_thresh=0.5,
            box_detections_per_img=300,
        )
        network.transform.resize = lambda image, target=None: (image, target)  # Tiles are already at the working scale.
        return network

    def create_optimisers(self, network: "torch.nn.Module") -> "list[torch.optim.Optimizer]":
        import torch

        trainable_parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        return [torch.optim.AdamW(trainable_parameters, 2e-4, fused=True)]

    def render_target(self, regions: Sequence[LabelledGeometry], width: int, height: int) -> np.ndarray:
        instance_map = rasterize_instances([region.shape for region in regions], width, height)
        class_ids = np.array([0, *(self.labels_.index(region.label) + 1 for region in regions)])
        return np.dstack([class_ids[instance_map], instance_map]).astype(np.uint16)

    def compute_loss(self, network: "torch.nn.Module", batch: CropBatch) -> "torch.Tensor":
        images = [_to_image_tensor(rgb) for rgb in batch.images]
        targets = [_to_detection_target(target) for target in batch.targets]
        return sum(network(images, targets).values())

    def predict(self, image: ModelInput, context: RunContext) -> list[LabelledGeometry]:
        rgb, original_width, original_height = self.load_scaled_image(image, context)
        height, width = rgb.shape[:2]
        regions = []
        for tile in iterate_tiles(height, width, _TILE_SIZE_PX, _TILE_MARGIN_PX):
            context.report_progress(1, f"Finding regions in {image.file.path}")
            regions += self._predict_tile(rgb, tile)
        return list(scale_regions(regions, original_width / width, original_height / height))

    def _predict_tile(self, rgb: np.ndarray, tile: Tile) -> list[LabelledGeometry]:
        import torch

        from foodqc.runtime.devices import use_mixed_precision

        with torch.inference_mode(), use_mixed_precision():
            detections = self.load_network()([_to_image_tensor(rgb[tile.window])])[0]
        masks = (detections["masks"][:, 0] > 0.5).cpu().numpy()
        rows, columns = tile.window
        regions = []
        for mask, class_id in zip(masks, detections["labels"].tolist(), strict=True):
            shape = polygonize_mask(mask, columns.start, rows.start)
            # An object in the overlap is detected twice, and belongs to the tile whose core contains its centroid.
            if not shape.is_empty and _contains_point(tile.core, shape.centroid):
                regions.append(LabelledGeometry(self.labels_[class_id - 1], shape))
        return regions


def _contains_point(window: Window, point: shapely.Point) -> bool:
    rows, columns = window
    return rows.start <= point.y < rows.stop and columns.start <= point.x < columns.stop


def _to_image_tensor(rgb: np.ndarray) -> "torch.Tensor":
    """Return 3 × height × width, from 0 to 1. The network normalises its own input."""
    import torch

    from foodqc.runtime.devices import get_device

    return torch.tensor(rgb, device=get_device()).permute(2, 0, 1) / 255


def _to_detection_target(target: np.ndarray) -> "dict[str, torch.Tensor]":
    """Convert a crop of `render_target` to the masks, boxes and labels that torchvision expects."""
    import torch

    from foodqc.runtime.devices import get_device

    class_map = target[..., 0]
    instance_map = target[..., 1]
    masks = (instance_map == np.setdiff1d(instance_map, [0])[:, None, None]).astype(np.uint8)
    boxes = np.array([cv2.boundingRect(mask) for mask in masks], np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    class_ids = (masks * class_map).max(axis=(1, 2), initial=0).astype(np.int64)
    arrays = {"masks": masks, "boxes": boxes, "labels": class_ids}
    return {name: torch.from_numpy(array).to(get_device()) for name, array in arrays.items()}
