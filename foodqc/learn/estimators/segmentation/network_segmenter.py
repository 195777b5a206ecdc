"""The base class of segmentation networks: working scale, training and weight loading."""

import hashlib
import time
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
from shapely import affinity

from foodqc.errors import FoodQCError
from foodqc.imaging.preprocess import resize_image
from foodqc.learn.contracts import Segmenter
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.segmentation.crops import CropBatch, CropSampler
from foodqc.learn.estimators.segmentation.instances import LabelShapePrior, compute_thickness_px
from foodqc.learn.stored_schema import StoredField, StoredFields
from foodqc.parallel import map_in_threads
from foodqc.regions.shapes import LabelledGeometry, list_shapes_with_label

if TYPE_CHECKING:
    import torch

_WORKING_THICKNESS_PX = 12
"""Images are downscaled until the thinnest label has about this thickness. They are never upscaled for it."""

RegionsByImage = Sequence[Sequence[LabelledGeometry]]


class ScaledImage(NamedTuple):
    """An image at the working scale, with the size of its original."""

    rgb: np.ndarray
    original_width: int
    original_height: int


def get_default_minutes(image_count: int) -> float:
    """Return the time budget for training on `image_count` images when the user sets none."""
    return float(np.clip(image_count / 5, 2, 14))


class NetworkSegmenter(Segmenter):
    """A segmenter that trains a torch network on random crops, within a time budget."""

    crop_size_px: ClassVar[int]
    cpu_batch_size: ClassVar[int]
    min_steps: ClassVar[int] = 1
    """The first fit takes these steps however short the budget is, because with fewer it would predict nothing."""
    stored_fields: ClassVar[StoredFields] = (
        StoredField("labels_"),
        StoredField("px_per_mm_"),
        StoredField("shape_priors_", format_1_key="habits_"),
        StoredField("working_scale_", format_1_key="scale_"),
        StoredField("weights_"),
    )

    px_per_mm_: float | None
    """The median scale of the training images that have one."""
    shape_priors_: list[LabelShapePrior]
    """One for each of `labels_`."""
    working_scale_: float
    """The factor by which an image at the training magnification is resized for the network."""
    weights_: dict[str, np.ndarray]
    _network: "torch.nn.Module | None" = None

    @abstractmethod
    def build_network(self, *, is_new: bool) -> "torch.nn.Module":
        """Return the network. Unless `is_new`, stored weights will replace its initial ones."""

    @abstractmethod
    def create_optimisers(self, network: "torch.nn.Module") -> "list[torch.optim.Optimizer]":
        """Return optimisers for the parameters of `network`, at their peak learning rates."""

    @abstractmethod
    def render_target(self, regions: Sequence[LabelledGeometry], width: int, height: int) -> np.ndarray:
        """Return the training target as height × width × channels. The first channel is the class id."""

    @abstractmethod
    def compute_loss(self, network: "torch.nn.Module", batch: CropBatch) -> "torch.Tensor":
        """Return the scalar training loss of `network` on `batch`."""

    def fit(self, inputs: Sequence[ModelInput], regions: RegionsByImage, context: RunContext) -> Self:
        start_time = time.monotonic()  # The budget includes the time to import torch.
        import torch

        from foodqc.learn.networks.time_budget import TimeBudget, train_with_time_budget
        from foodqc.runtime import devices

        torch.manual_seed(context.seed)
        is_warm_start = hasattr(self, "weights_")
        if is_warm_start:
            network = devices.load_weights(self.build_network(is_new=False), self.weights_)
        else:
            self.fit_label_statistics(inputs, regions)
            network = devices.move_to_device(self.build_network(is_new=True))
        sampler = self._load_crop_sampler(inputs, regions, context)
        optimisers = self.create_optimisers(network)
        if is_warm_start:
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] *= 0.5

        run_key = _compute_run_key(inputs, regions, is_warm_start)
        total_seconds = 60 * (context.time_budget_minutes or get_default_minutes(len(inputs)))
        remaining_seconds = max(total_seconds - (time.monotonic() - start_time), total_seconds / 2)
        train_with_time_budget(
            network,
            optimisers,
            sampler.sample_batch,
            lambda batch: self.compute_loss(network, batch),
            context,
            cpu_batch_size=self.cpu_batch_size,
            budget=TimeBudget(remaining_seconds, min_steps=1 if is_warm_start else self.min_steps),
            run_key=run_key,
        )
        self.weights_ = devices.get_weights(network)
        self._network = network.eval()
        return self

    def fit_label_statistics(self, inputs: Sequence[ModelInput], regions: RegionsByImage) -> None:
        """Determine the labels, their shape priors and the working scale."""
        self.labels_ = sorted({region.label for image_regions in regions for region in image_regions})
        scales = [image.px_per_mm for image in inputs if image.px_per_mm]
        self.px_per_mm_ = float(np.median(scales)) if scales else None
        normalised_regions = []
        for image, image_regions in zip(inputs, regions, strict=True):
            factor = 1 / self.get_magnification(image)
            normalised_regions.append(scale_regions(image_regions, factor, factor))

        self.shape_priors_ = []
        thicknesses_px = []
        for label in self.labels_:
            shapes_by_image = [list_shapes_with_label(image_regions, label) for image_regions in normalised_regions]
            self.shape_priors_.append(LabelShapePrior.fit(shapes_by_image))
            thicknesses_px.append(compute_thickness_px([shape for shapes in shapes_by_image for shape in shapes]))
        self.working_scale_ = min(1.0, _WORKING_THICKNESS_PX / min(thicknesses_px))

    def get_magnification(self, image: ModelInput) -> float:
        """Return the scale of `image` relative to the training images, from 0.5 to 8. It is 1 if either is unknown."""
        if not image.px_per_mm or not self.px_per_mm_:
            return 1
        return float(np.clip(image.px_per_mm / self.px_per_mm_, 0.5, 8))

    def load_scaled_image(self, image: ModelInput, context: RunContext) -> ScaledImage:
        """Decode `image` and resize it to the working scale."""
        from foodqc.imaging.read import read_image

        scale = self.working_scale_ / self.get_magnification(image)
        decoded = read_image(image.file, white_level=context.white_level, scale=scale)
        rgb = resize_image(decoded.rgb, max(1, round(decoded.width * scale)), max(1, round(decoded.height * scale)))
        return ScaledImage(rgb, decoded.width, decoded.height)

    def load_network(self) -> "torch.nn.Module":
        """Return the fitted network in evaluation mode. It is built once, and kept as long as this instance."""
        from foodqc.runtime import devices

        if self._network is None:
            self._network = devices.load_weights(self.build_network(is_new=False), self.weights_)
        return self._network

    def _load_crop_sampler(
        self, inputs: Sequence[ModelInput], regions: RegionsByImage, context: RunContext
    ) -> CropSampler:
        def load_example(index: int) -> tuple[np.ndarray, np.ndarray]:
            rgb, original_width, original_height = self.load_scaled_image(inputs[index], context)
            height, width = rgb.shape[:2]
            scaled_regions = scale_regions(regions[index], width / original_width, height / original_height)
            return rgb, self.render_target(scaled_regions, width, height)

        sampler = CropSampler(len(inputs), self.crop_size_px, context.seed)
        for index, example in map_in_threads(load_example, range(len(inputs))):
            context.report_progress(0, f"Reading photo {index + 1:,} of {len(inputs):,}")
            if isinstance(example, FoodQCError):
                raise example
            sampler.add_image(*example)
        return sampler


def scale_regions(regions: Sequence[LabelledGeometry], x_factor: float, y_factor: float) -> Sequence[LabelledGeometry]:
    """Return `regions` scaled about the image's top left corner."""
    if x_factor == y_factor == 1:
        return regions
    return [
        LabelledGeometry(region.label, affinity.scale(region.shape, x_factor, y_factor, origin=(0, 0)))
        for region in regions
    ]


def _compute_run_key(inputs: Sequence[ModelInput], regions: RegionsByImage, is_warm_start: bool) -> str:
    """Return a digest of the training data. Stored step schedules are keyed by it, so its inputs must not change."""
    examples = [
        (image.key, [region.shape.wkb for region in image_regions])
        for image, image_regions in zip(inputs, regions, strict=True)
    ]
    return hashlib.sha256(repr((is_warm_start, examples)).encode()).hexdigest()[:16]
