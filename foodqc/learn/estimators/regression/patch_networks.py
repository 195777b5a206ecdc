"""The kimchi sauce paper's convolutional networks. Each predicts a value for small patches, and averages them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from foodqc.imaging.patches import extract_inner_patches
from foodqc.learn.contracts import Regressor
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.evaluation.splits import select_validation_mask
from foodqc.learn.features.extraction import extract_features
from foodqc.learn.features.image_crop import load_crop
from foodqc.learn.networks.settings import EarlyStoppingSettings
from foodqc.learn.registry import register_method
from foodqc.learn.settings import define_setting
from foodqc.learn.stored_schema import StoredField, StoredFields
from foodqc.runtime import pretrained

if TYPE_CHECKING:
    from torch import Tensor, nn

_MAX_PATCHES_PER_INPUT = 100
_MAX_TRAINING_BYTES = 500_000_000
_DEFAULT_BUDGET_MINUTES = 3
_BATCH_SIZE = 14


@dataclass(frozen=True)
class _PatchDataset:
    """Training patches, each with its standardized target."""

    patches: list[np.ndarray]
    targets: np.ndarray
    validation_mask: np.ndarray

    def build_batch(self, indices: np.ndarray) -> "Tensor":
        from foodqc.runtime.devices import to_batch

        return to_batch([self.patches[index] for index in indices])


@dataclass
class PatchNetwork(Regressor):
    """A convolutional trunk and a three-layer head, trained on square patches of the specimen."""

    steps_per_minute: ClassVar[int]
    """The steps of one of a training run's six fits, for each minute of the run's budget on two cores."""
    is_fine_tuned: ClassVar[bool] = False
    stored_fields: ClassVar[StoredFields] = (
        StoredField("target_mean_", format_1_key="centre_"),
        StoredField("target_std_", format_1_key="spread_"),
        StoredField("weights_"),
    )

    patch_px: int = define_setting(73, "Patch size (px)", minimum=32, maximum=730)

    @abstractmethod
    def build_trunk(self, *, is_new: bool) -> "nn.Module":
        """Return the convolutional layers. Unless `is_new`, stored weights will replace their initial ones."""

    def _build_network(self, *, is_new: bool) -> "nn.Sequential":
        import torch
        from torch import nn

        from foodqc.runtime.devices import get_device

        trunk = self.build_trunk(is_new=is_new).eval()
        with torch.no_grad():
            feature_count = trunk(torch.zeros(1, 3, self.patch_px, self.patch_px)).numel()
        head = [nn.Flatten(), nn.Linear(feature_count, 32), nn.ReLU(), nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 1)]
        return nn.Sequential(trunk, *head).to(get_device())

    def _extract_patches(self, model_input: ModelInput, context: RunContext) -> np.ndarray:
        crop = load_crop(model_input, context).specimen_crop
        return extract_inner_patches(crop.rgb, crop.mask, self.patch_px, _MAX_PATCHES_PER_INPUT)

    def _build_dataset(
        self, inputs: Sequence[ModelInput], values: np.ndarray, rng: np.random.Generator, context: RunContext
    ) -> _PatchDataset:
        max_patch_count = max(1, _MAX_TRAINING_BYTES // (3 * self.patch_px**2 * len(inputs)))
        patches: list[np.ndarray] = []
        input_indices = []
        for index, model_input in enumerate(inputs):
            context.report_progress(0, "Extracting patches")
            # The copy releases the patches that the slice leaves out.
            input_patches = rng.permutation(self._extract_patches(model_input, context))[:max_patch_count].copy()
            patches.extend(input_patches)
            input_indices += [index] * len(input_patches)
        targets = (values - self.target_mean_) / self.target_std_
        validation_mask = select_validation_mask(inputs, values, context.seed)
        return _PatchDataset(patches, targets[input_indices], validation_mask[input_indices])

    def fit(self, inputs: Sequence[ModelInput], values: np.ndarray, context: RunContext) -> Self:
        import torch

        from foodqc.learn.networks.early_stopping import train_with_early_stopping
        from foodqc.runtime.devices import get_weights

        rng = np.random.default_rng(context.seed)
        self.target_mean_ = values.mean()
        self.target_std_ = values.std() or 1.0
        dataset = self._build_dataset(inputs, values, rng, context)
        torch.manual_seed(context.seed)
        network = self._build_network(is_new=True)
        max_steps = max(5, round(self.steps_per_minute * (context.time_budget_minutes or _DEFAULT_BUDGET_MINUTES)))
        if self.is_fine_tuned:
            _warm_up_head(network, dataset, max_steps, rng, context)
        settings = EarlyStoppingSettings(max_steps, batch_size=_BATCH_SIZE, is_fine_tuning=self.is_fine_tuned)
        train_with_early_stopping(
            network, dataset.build_batch, dataset.targets, dataset.validation_mask, settings, context
        )
        self.weights_ = get_weights(network)
        return self

    def load_network(self) -> "nn.Module":
        """Return a new network with the fitted weights."""
        from foodqc.runtime.devices import load_weights

        return load_weights(self._build_network(is_new=False), self.weights_)

    def predict_patches(self, network: "nn.Module", patches: np.ndarray) -> np.ndarray:
        """Return one prediction for each of `patches`, which is count × `patch_px` × `patch_px` × 3, uint8."""
        from foodqc.learn.networks.early_stopping import predict_rows
        from foodqc.runtime.devices import to_batch

        outputs = predict_rows(network, lambda indices: to_batch(patches[indices]), np.arange(len(patches)))
        return self.target_mean_ + self.target_std_ * outputs.astype(float)

    def predict(self, inputs: Sequence[ModelInput], context: RunContext) -> np.ndarray:
        network = self.load_network()
        predictions = []
        for model_input in inputs:
            context.report_progress(1, "Scoring patches")
            predictions.append(self.predict_patches(network, self._extract_patches(model_input, context)).mean())
        return np.array(predictions)

    def extract_features(self, inputs: Sequence[ModelInput], context: RunContext) -> list[np.ndarray]:
        return extract_features(inputs, ["spots"], context)


def _warm_up_head(
    network: "nn.Sequential", dataset: _PatchDataset, max_steps: int, rng: np.random.Generator, context: RunContext
) -> None:
    """Train the head on fixed trunk features of a subset of `dataset` whose size is proportional to `max_steps`.

    The few steps that a CPU can take through a deep trunk are not enough to train a new head.
    """
    import torch

    from foodqc.learn.networks.early_stopping import train_with_early_stopping

    training_indices = rng.permutation(np.flatnonzero(~dataset.validation_mask))[: 6 * max_steps]
    validation_indices = rng.permutation(np.flatnonzero(dataset.validation_mask))[:max_steps]
    indices = np.concatenate([training_indices, validation_indices])
    batches = np.array_split(indices, len(indices) // 32 + 1)
    with torch.no_grad():
        features = torch.cat([network[0](dataset.build_batch(batch_indices)) for batch_indices in batches])
    settings = EarlyStoppingSettings(max_steps=2000, learning_rate=1e-3, batch_size=_BATCH_SIZE, max_stalled_epochs=20)
    train_with_early_stopping(
        network[1:], features.__getitem__, dataset.targets[indices], dataset.validation_mask[indices], settings, context
    )


@register_method
@dataclass
class ShallowCNN(PatchNetwork):
    """A trunk of four layers, trained from random weights."""

    name = "shallow-cnn"
    display_name = "Shallow CNN"
    summary = "The kimchi sauce paper's small network, trained from scratch on patches of the food."
    steps_per_minute = 1500

    layout: str = define_setting(
        "CMCM",
        "Layers (C: convolution, M: max pooling)",
        choices={layout: layout for layout in ("CMCM", "MCCC", "CCCM", "CCCC")},
    )
    filters: int = define_setting(8, "Filters", minimum=1, maximum=128)

    def build_trunk(self, *, is_new: bool) -> "nn.Module":
        from torch import nn

        layers = []
        channel_count = 3
        for layer_kind in self.layout:
            if layer_kind == "M":
                layers.append(nn.MaxPool2d(2))
            else:
                layers += [nn.Conv2d(channel_count, self.filters, kernel_size=5, stride=2, padding=2), nn.ReLU()]
                channel_count = self.filters
        return nn.Sequential(*layers)


class DeepNetwork(PatchNetwork):
    """A pretrained trunk from `repository`, fine-tuned with the head."""

    repository: ClassVar[str]
    is_fine_tuned = True
    stored_fields = (StoredField("pretrained_hashes_", format_1_key="started_from_"),)

    def build_trunk(self, *, is_new: bool) -> "nn.Module":
        from foodqc.learn.features.backbones import create_backbone

        if is_new:
            self.pretrained_hashes_ = pretrained.get_weight_hashes([self.repository])
        return create_backbone(self.repository, load_pretrained=is_new)


@register_method
class DenseNet(DeepNetwork):
    name = "densenet"
    display_name = "DenseNet-121"
    summary = "DenseNet-121, fine-tuned on patches. A comparator: slow without a GPU."
    repository = pretrained.DENSENET
    steps_per_minute = 18


@register_method
class ResNet18(DeepNetwork):
    name = "resnet18"
    display_name = "ResNet-18"
    summary = "ResNet-18, fine-tuned on patches. A comparator."
    repository = pretrained.RESNET18
    steps_per_minute = 45


@register_method
class ResNet50(DeepNetwork):
    name = "resnet50"
    display_name = "ResNet-50"
    summary = "ResNet-50, fine-tuned on patches. A comparator: slow without a GPU."
    repository = pretrained.RESNET50
    steps_per_minute = 18
