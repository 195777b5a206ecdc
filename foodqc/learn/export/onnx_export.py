"""Export of a method's network as ONNX, verified against the original. Importing this module imports torch."""

import io
import json
import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
import torch
from numpy.typing import ArrayLike

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import Method
from foodqc.learn.estimators.dense import DenseNetwork
from foodqc.learn.estimators.regression.colour_ann import ColourANN
from foodqc.learn.estimators.regression.patch_networks import PatchNetwork
from foodqc.learn.estimators.regression.resnet18_head import ResNet18Head
from foodqc.learn.estimators.segmentation.pixel_segmenter import PixelSegmenter
from foodqc.learn.features.backbones import compute_resnet18_features, get_frozen_backbone
from foodqc.learn.features.deep import RESNET18_FEATURE_COUNT
from foodqc.runtime import pretrained
from foodqc.runtime.devices import IMAGENET_MEAN, IMAGENET_STD, is_using_gpu

TOLERANCE = 1e-3
"""The largest accepted difference from the original, relative to the largest output if that exceeds 1."""
_GPU_TOLERANCE_FACTOR = 50
"""On a GPU, the original runs in reduced precision."""
_TRACING_SIZE_PX = 64


class OnnxExport(NamedTuple):
    """An ONNX file, and its largest absolute difference from the original on a test input."""

    data: bytes
    max_difference: float


class _ExportedModule(torch.nn.Module):
    """A CPU copy of `network`, with the preprocessing and postprocessing that `run_network` adds."""

    def __init__(
        self, network: torch.nn.Module, run_network: Callable[[torch.nn.Module, torch.Tensor], torch.Tensor]
    ) -> None:
        super().__init__()
        self.network = deepcopy(network).cpu().to(memory_format=torch.contiguous_format)
        self.run_network = run_network

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.run_network(self.network, inputs)


@dataclass(frozen=True)
class _ExportPlan:
    module: _ExportedModule
    test_input: np.ndarray
    expected_output: np.ndarray
    """The method's own output for `test_input`."""
    metadata: Mapping[str, object]
    """What a user needs in order to run the file. It is stored as JSON under the key `foodqc`."""
    accepts_any_size: bool = False


def export_onnx(method: Method) -> OnnxExport:
    """Export the fitted `method`. Raise `FoodQCError` if it is not one network, or if the export's output differs.

    The test input has a different size from the one that was traced, so that the dynamic axes are verified too.
    """
    plan = _plan_export(method, np.random.default_rng(0))
    data = _trace_module(plan)
    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    output = session.run(None, {"input": plan.test_input.astype(np.float32)})[0]
    max_difference = float(np.abs(output - plan.expected_output).max())
    output_scale = max(1, np.abs(plan.expected_output).max())
    tolerance = TOLERANCE * (_GPU_TOLERANCE_FACTOR if is_using_gpu() else 1) * output_scale
    if not max_difference <= tolerance:  # NaN fails too.
        raise FoodQCError(
            f"The ONNX network differs from the original by {max_difference:.2g}, "
            f"which exceeds the tolerance of {tolerance:.2g}. It was not saved."
        )
    return OnnxExport(data, max_difference)


def _trace_module(plan: _ExportPlan) -> bytes:
    tracing_input = plan.test_input[:1]
    dynamic_axes = {0: "count"}
    if plan.accepts_any_size:
        tracing_input = tracing_input[:, :_TRACING_SIZE_PX, :_TRACING_SIZE_PX]
        dynamic_axes |= {1: "rows", 2: "columns"}
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            plan.module.eval(),
            (_to_tensor(tracing_input),),
            buffer,
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": dynamic_axes},
            opset_version=20,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    onnx.helper.set_model_props(model, {"foodqc": json.dumps(plan.metadata)})
    return model.SerializeToString()


def _plan_export(method: Method, rng: np.random.Generator) -> _ExportPlan:
    match method:
        case PixelSegmenter():
            return _plan_pixel_segmenter(method, rng)
        case PatchNetwork():
            return _plan_patch_network(method, rng)
        case ResNet18Head():
            return _plan_resnet18_head(method, rng)
        case ColourANN():
            return _plan_colour_ann(method, rng)
    raise FoodQCError(
        f"{method.name} is not a single network, so it has no ONNX form. Export the version as a FoodQC file."
    )


def _plan_pixel_segmenter(method: PixelSegmenter, rng: np.random.Generator) -> _ExportPlan:
    def run_network(network: torch.nn.Module, rgb: torch.Tensor) -> torch.Tensor:
        return method.compute_probabilities(network(_normalise_images(rgb)))

    images = _generate_test_images(rng, 96, 128)
    metadata = {
        "scale": method.working_scale_,
        "px_per_mm": method.px_per_mm_,
        "classes": method.classes_,
        "depths": method.depth_labels,
    }
    module = _ExportedModule(method.load_network(), run_network)
    return _ExportPlan(module, images, method.predict_tiles(list(images)), metadata, accepts_any_size=True)


def _plan_patch_network(method: PatchNetwork, rng: np.random.Generator) -> _ExportPlan:
    def run_network(network: torch.nn.Module, rgb: torch.Tensor) -> torch.Tensor:
        return float(method.target_mean_) + float(method.target_std_) * network(_normalise_images(rgb))[:, 0]

    patches = _generate_test_images(rng, method.patch_px, method.patch_px)
    fitted_network = method.load_network()
    module = _ExportedModule(fitted_network, run_network)
    return _ExportPlan(module, patches, method.predict_patches(fitted_network, patches), {"patch_px": method.patch_px})


def _plan_resnet18_head(method: ResNet18Head, rng: np.random.Generator) -> _ExportPlan:
    def run_network(backbone: torch.nn.Module, rgb: torch.Tensor) -> torch.Tensor:
        feature_std = _to_tensor(method.scaler_.scale / RESNET18_FEATURE_COUNT**0.5)
        features = (backbone(_normalise_images(rgb)) - _to_tensor(method.scaler_.mean)) / feature_std
        outputs = _run_dense_network(method.head_, features.clamp(-5, 5))
        return float(method.target_mean_) + float(method.target_std_) * outputs

    size_px = int(method.input_px)
    images = _generate_test_images(rng, size_px, size_px)
    expected_output = method.predict_features(compute_resnet18_features(list(images)))
    module = _ExportedModule(get_frozen_backbone(pretrained.RESNET18), run_network)
    return _ExportPlan(module, images, expected_output, {"input_px": size_px})


def _plan_colour_ann(method: ColourANN, rng: np.random.Generator) -> _ExportPlan:
    input_minimums = method.minimums_[:-1]
    input_ranges = method.ranges_[:-1]

    def run_network(_: torch.nn.Module, rows: torch.Tensor) -> torch.Tensor:
        outputs = _run_dense_network(method.network_, (rows - _to_tensor(input_minimums)) / _to_tensor(input_ranges))
        return float(method.minimums_[-1]) + float(method.ranges_[-1]) * outputs

    readings = input_minimums + input_ranges * rng.random((2, len(method.input_attributes)))
    module = _ExportedModule(torch.nn.Identity(), run_network)
    return _ExportPlan(module, readings, method.predict_readings(readings), {"readings": method.input_attributes})


def _generate_test_images(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Return two uint8 RGB images of random 4 × 4 blocks."""
    blocks = rng.integers(0, 256, (2, height // 4 + 1, width // 4 + 1, 3), np.uint8)
    return blocks.repeat(4, axis=1).repeat(4, axis=2)[:, :height, :width].copy()


def _to_tensor(values: ArrayLike) -> torch.Tensor:
    return torch.tensor(np.asarray(values, np.float32))


def _normalise_images(rgb: torch.Tensor) -> torch.Tensor:
    """The traceable equivalent of `devices.to_batch`."""
    return ((rgb / 255 - _to_tensor(IMAGENET_MEAN)) / _to_tensor(IMAGENET_STD)).permute(0, 3, 1, 2)


def _run_dense_network(network: DenseNetwork, rows: torch.Tensor) -> torch.Tensor:
    """The traceable equivalent of `DenseNetwork.predict`."""
    activations = rows
    for index, (weight, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        if index:
            activations = activations.relu()
        activations = activations @ _to_tensor(weight.T) + _to_tensor(bias)
    return activations[:, 0]
