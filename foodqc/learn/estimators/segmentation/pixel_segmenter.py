"""The base class of networks that classify each pixel. A class is a set of labels, so fat can lie inside a muscle."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import cv2
import numpy as np
import shapely

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import SegmentationResult
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.segmentation.instances import render_depth_map
from foodqc.learn.estimators.segmentation.network_segmenter import NetworkSegmenter, RegionsByImage
from foodqc.learn.estimators.segmentation.tiles import iterate_tiles, pad_to_multiple, scale_window, upsample_core
from foodqc.learn.stored_schema import StoredField, StoredFields
from foodqc.regions.raster import rasterize_window
from foodqc.regions.shapes import LabelledGeometry, list_shapes_with_label

if TYPE_CHECKING:
    import torch

MAX_LABELS = 32
_MIN_CONFIDENT_LEVEL = 204
"""A probability of 0.8, as uint8."""


class _PixelPrediction(NamedTuple):
    """The maps of one image, at its original size."""

    class_map: np.ndarray
    depth_maps: dict[str, np.ndarray]
    uncertain_px: int


class PixelSegmenter(NetworkSegmenter):
    """A semantic segmentation network, run in tiles, whose class map is converted to regions."""

    tile_size_px: ClassVar[int] = 1024
    tile_margin_px: ClassVar[int] = 128
    averages_rotations: ClassVar[bool] = False
    """Whether each tile's prediction is averaged with that of the tile rotated by 180°."""
    separates_instances: ClassVar[bool] = False
    """Whether the network also predicts a depth map for each label whose instances touch."""
    stored_fields: ClassVar[StoredFields] = (StoredField("classes_"),)

    classes_: list[list[str]]
    """The labels of each class: none for the background, then each single label, then the pairs that overlap."""

    @abstractmethod
    def compute_probabilities(self, logits: "torch.Tensor") -> "torch.Tensor":
        """Convert the network's output to a channel from 0 to 1 for each class, then one for each depth map."""

    @property
    def depth_labels(self) -> list[str]:
        """The labels that have a depth map, in channel order."""
        if not self.separates_instances:
            return []
        priors = zip(self.labels_, self.shape_priors_, strict=True)
        return [label for label, prior in priors if prior.has_touching_instances]

    def fit_label_statistics(self, inputs: Sequence[ModelInput], regions: RegionsByImage) -> None:
        super().fit_label_statistics(inputs, regions)
        if len(self.labels_) > MAX_LABELS:
            raise FoodQCError(f"A model can learn at most {MAX_LABELS} labels, and there are {len(self.labels_)}.")
        pairs = _find_overlapping_labels(regions)[:MAX_LABELS]
        self.classes_ = [[], *([label] for label in self.labels_), *map(list, pairs)]

    def render_target(self, regions: Sequence[LabelledGeometry], width: int, height: int) -> np.ndarray:
        transitions = {label: self._get_class_transitions(label) for label in self.labels_}
        class_map = np.zeros((height, width), np.uint8)
        for region in sorted(regions, key=lambda region: -region.shape.area):
            window, mask = rasterize_window(region.shape, width, height)
            class_map[window][mask] = transitions[region.label][class_map[window][mask]]
        depth_maps = [
            render_depth_map(list_shapes_with_label(regions, label), width, height) for label in self.depth_labels
        ]
        return np.dstack([class_map, *depth_maps])

    def predict(self, image: ModelInput, context: RunContext) -> list[LabelledGeometry]:
        return self.predict_with_uncertainty(image, context).outlines

    def predict_with_uncertainty(self, image: ModelInput, context: RunContext) -> SegmentationResult:
        class_map, depth_maps, uncertain_px = self._predict_pixels(image, context)
        regions = []
        for label, prior in zip(self.labels_, self.shape_priors_, strict=True):
            mask = np.array([label in class_labels for class_labels in self.classes_])[class_map]
            shapes = prior.extract_instances(mask, depth_maps.get(label), self.get_magnification(image))
            regions += [LabelledGeometry(label, shape) for shape in shapes]
        return SegmentationResult(regions, uncertain_px / (uncertain_px + cv2.countNonZero(class_map) + 1))

    def predict_tiles(self, tiles: Sequence[np.ndarray]) -> np.ndarray:
        """Return tiles × channels × height × width, from 0 to 1. The sides of `tiles` must be multiples of 32."""
        from foodqc.runtime.devices import run_in_batches, to_batch

        def run_batch(batch: Sequence[np.ndarray]) -> np.ndarray:
            logits = self.load_network()(to_batch(batch)).float()
            return self.compute_probabilities(logits).cpu().numpy()

        return run_in_batches(run_batch, tiles, cpu_batch_size=1)

    def _get_class_transitions(self, label: str) -> np.ndarray:
        """Return, for each class id, the id after `label` is drawn over it: their pair, or else `label` alone."""
        class_ids = {frozenset(class_labels): class_id for class_id, class_labels in enumerate(self.classes_)}
        single_label_id = class_ids[frozenset([label])]
        return np.array([class_ids.get(frozenset([*labels, label]), single_label_id) for labels in self.classes_])

    def _predict_tile_maps(self, rgb: np.ndarray) -> np.ndarray:
        """Return channels × height × width for one tile of any size, as uint8."""
        padded = pad_to_multiple(rgb)
        maps = self.predict_tiles([padded])[0]
        if self.averages_rotations:
            maps = (maps + self.predict_tiles([padded[::-1, ::-1]])[0, :, ::-1, ::-1]) / 2
        return (255 * maps[:, : rgb.shape[0], : rgb.shape[1]] + 0.5).astype(np.uint8)

    def _predict_pixels(self, image: ModelInput, context: RunContext) -> _PixelPrediction:
        rgb, width, height = self.load_scaled_image(image, context)
        factors = (height / rgb.shape[0], width / rgb.shape[1])
        class_count = len(self.classes_)
        class_map = np.zeros((height, width), np.uint8)
        depth_maps = {label: np.zeros_like(class_map) for label in self.depth_labels}
        uncertain_px = 0
        for tile in iterate_tiles(rgb.shape[0], rgb.shape[1], self.tile_size_px, self.tile_margin_px):
            context.report_progress(1, f"Finding regions in {image.file.path}")
            maps = self._predict_tile_maps(rgb[tile.window])
            window = scale_window(tile.core, factors)
            # A running argmax holds only two upsampled maps in memory at a time.
            max_probabilities = upsample_core(maps[0], tile, factors)
            for class_id in range(1, class_count):
                probabilities = upsample_core(maps[class_id], tile, factors)
                class_map[window][probabilities > max_probabilities] = class_id
                np.maximum(max_probabilities, probabilities, out=max_probabilities)
            for depth_map, tile_depths in zip(depth_maps.values(), maps[class_count:], strict=True):
                depth_map[window] = upsample_core(tile_depths, tile, factors)
            uncertain_px += cv2.countNonZero((max_probabilities < _MIN_CONFIDENT_LEVEL).view(np.uint8))
        return _PixelPrediction(class_map, depth_maps, uncertain_px)


def _find_overlapping_labels(regions: RegionsByImage) -> list[tuple[str, str]]:
    """Return the pairs of labels where one's region lies mostly inside the other's, by decreasing total area."""
    areas_by_pair: dict[tuple[str, str], float] = defaultdict(float)
    for image_regions in regions:
        if len({region.label for region in image_regions}) < 2:
            continue
        shapes = [region.shape for region in image_regions]
        for first_index, second_index in shapely.STRtree(shapes).query(shapes, "intersects").T:
            first = image_regions[first_index]
            second = image_regions[second_index]
            smaller_area = min(first.shape.area, second.shape.area)
            if first.label < second.label and first.shape.intersection(second.shape).area > smaller_area / 2:
                areas_by_pair[first.label, second.label] += smaller_area
    return sorted(areas_by_pair, key=areas_by_pair.__getitem__, reverse=True)
