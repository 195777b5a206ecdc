"""Running networks on a GPU when there is one, and on the CPU otherwise. Importing this module imports torch."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import torch

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
_GPU_BYTES_PER_BATCH = 2**31
_MAX_BATCH_MULTIPLIER = 8


def get_device() -> torch.device:
    """Return the CUDA device if one is available, and otherwise the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def is_using_gpu() -> bool:
    """Return whether `get_device` is a GPU."""
    return get_device().type == "cuda"


def move_to_device(network: torch.nn.Module) -> torch.nn.Module:
    """Move `network` to the compute device in channels-last layout, and return it."""
    return network.to(get_device(), memory_format=torch.channels_last)


@cache
def _supports_bfloat16() -> bool:
    return torch.cuda.is_bf16_supported(including_emulation=False)


def use_mixed_precision() -> torch.autocast:
    """Return a context, for training or inference, that uses bfloat16 on a GPU that has it. A CPU uses float32."""
    return torch.autocast("cuda", torch.bfloat16, enabled=is_using_gpu() and _supports_bfloat16())


def get_batch_multiplier() -> int:
    """Return the factor to apply to a CPU batch size: one for every 2 GiB of free GPU memory, from 1 to 8."""
    if not is_using_gpu():
        return 1
    free_bytes, _ = torch.cuda.mem_get_info()
    return int(np.clip(free_bytes // _GPU_BYTES_PER_BATCH, 1, _MAX_BATCH_MULTIPLIER))


def run_in_batches[T](
    run_batch: Callable[[Sequence[T]], np.ndarray], inputs: Sequence[T], cpu_batch_size: int
) -> np.ndarray:
    """Apply `run_batch` to `inputs` in inference mode, and concatenate the results.

    After an out-of-memory error, the remaining inputs are run in batches of half the size.
    """
    batch_size = cpu_batch_size * get_batch_multiplier()
    start = 0
    results = []
    while start < len(inputs):
        try:
            with torch.inference_mode(), use_mixed_precision():
                results.append(run_batch(inputs[start : start + batch_size]))
            start += batch_size
        except torch.OutOfMemoryError:
            if batch_size == 1:
                raise
            batch_size //= 2
    return np.concatenate(results)


def to_batch(images: Sequence[np.ndarray] | np.ndarray) -> torch.Tensor:
    """Return equal-sized uint8 RGB images as an images × 3 × height × width tensor with ImageNet normalisation."""
    batch = torch.from_numpy(np.array(images)).to(get_device()).permute(0, 3, 1, 2).float()
    mean = batch.new_tensor(IMAGENET_MEAN).view(3, 1, 1) * 255
    std = batch.new_tensor(IMAGENET_STD).view(3, 1, 1) * 255
    return (batch - mean) / std


def get_weights(network: torch.nn.Module) -> dict[str, np.ndarray]:
    """Return a copy of the state dictionary of `network` as NumPy arrays."""
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def load_weights(network: torch.nn.Module, weights: dict[str, np.ndarray]) -> torch.nn.Module:
    """Load `weights` into `network`, and return it on the compute device in evaluation mode."""
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return move_to_device(network).eval()
