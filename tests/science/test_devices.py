"""Running and training networks. These tests need no Django, libvips, pydantic or shapely, which a GPU machine may lack."""

import json
import subprocess
import sys
import threading

import numpy as np
import pytest
import safetensors.numpy
import torch

from foodqc.learn.data import RunContext
from foodqc.learn.networks.checkpoints import TrainingHistory, create_checkpoint, restore_checkpoint
from foodqc.learn.networks.early_stopping import train_with_early_stopping
from foodqc.learn.networks.light_unet import LightUNet
from foodqc.learn.networks.settings import EarlyStoppingSettings
from foodqc.learn.networks.time_budget import TimeBudget, train_with_time_budget
from foodqc.runtime import devices, pretrained

requires_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA device")


def train_with_memory_limit(max_batch_size):
    """Train with a loss that runs out of memory above `max_batch_size`, and return the step schedule."""
    network = devices.move_to_device(torch.nn.Conv2d(1, 1, 1))
    context = RunContext()

    def compute_loss(batch_size):
        if batch_size > max_batch_size:
            raise torch.OutOfMemoryError
        return network.weight.square().sum()

    train_with_time_budget(
        network,
        [torch.optim.SGD(network.parameters(), 0.1)],
        lambda rng, batch_size: batch_size,
        compute_loss,
        context,
        cpu_batch_size=8,
        budget=TimeBudget(seconds=0.01),
        run_key="ab",
    )
    return context.step_schedules["ab"]


def test_inference_when_out_of_memory_halves_batch_size():
    def run_batch(batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return np.array(batch)

    assert devices.run_in_batches(run_batch, range(11), 8).tolist() == list(range(11))


def test_training_when_out_of_memory_halves_batch_size():
    assert {batch_size for _, batch_size, _ in train_with_memory_limit(2)} == {2}


def test_training_when_one_example_exceeds_memory_raises():
    with pytest.raises(torch.OutOfMemoryError):
        train_with_memory_limit(0)


def test_fine_tuning_that_raises_validation_loss_stops_early_with_initial_weights():
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(network.weight)
    validation_mask = np.arange(10) >= 8
    targets = np.where(validation_mask, -1.0, 1.0)
    settings = EarlyStoppingSettings(max_steps=100, batch_size=4, max_stalled_epochs=3, is_fine_tuning=True)
    progress_values = []
    context = RunContext(on_progress=lambda fraction, message: progress_values.append(fraction))
    train_with_early_stopping(network, torch.ones(10, 1).__getitem__, targets, validation_mask, settings, context)
    assert len(progress_values) == 6  # Three epochs of two batches.
    assert network.weight.item() == 0


def record_batches(context, sampling_threads):
    """Train for one block of 20 steps, and return its batches. Append each batch's thread to `sampling_threads`."""
    network = torch.nn.Linear(1, 1)
    batches = []

    def sample_batch(rng, batch_size):
        sampling_threads.append(threading.current_thread())
        return rng.random(batch_size).tolist()

    def compute_loss(batch):
        batches.append(batch)
        return network.weight.square().sum()

    context.step_schedules["ab"] = [(20, 2, 0.0)]
    optimisers = [torch.optim.SGD(network.parameters(), 0.1)]
    train_with_time_budget(
        network, optimisers, sample_batch, compute_loss, context, cpu_batch_size=2, budget=TimeBudget(1), run_key="ab"
    )
    return batches


def select_gpu_branches(monkeypatch, is_using_gpu):
    """Set whether the training loop takes its GPU branches, without moving any tensor."""
    monkeypatch.setattr(devices, "is_using_gpu", lambda: is_using_gpu)
    monkeypatch.setattr(devices, "_supports_bfloat16", lambda: False)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (2**32, 2**32))


def test_training_on_gpu_prefetches_same_batches_in_another_thread(monkeypatch):
    select_gpu_branches(monkeypatch, False)
    expected_batches = record_batches(RunContext(), [])
    select_gpu_branches(monkeypatch, True)
    sampling_threads = []
    assert record_batches(RunContext(), sampling_threads) == expected_batches
    assert threading.current_thread() not in sampling_threads


def test_training_on_gpu_when_cancelled_stops_prefetch_thread(monkeypatch):
    def cancel_run(fraction, message):
        raise InterruptedError

    select_gpu_branches(monkeypatch, True)
    sampling_threads = []
    with pytest.raises(InterruptedError):
        record_batches(RunContext(on_progress=cancel_run), sampling_threads)
    assert not sampling_threads[0].is_alive()


def create_linear_network():
    network = devices.move_to_device(torch.nn.Linear(1, 1, bias=False))
    return network, torch.optim.SGD(network.parameters(), 0.1, momentum=0.9)


def test_checkpoint_of_format_1_restores_weights_optimiser_state_and_history():
    contents = {
        "weights": {"weight": {"$array": "0"}},
        "states": [{"0": {"momentum_buffer": {"$array": "1"}}}],
        "pace": [[3, 8, 0.25]],
        "losses": [0.5],
        "spent": 1.5,
    }
    arrays = {"0": np.full((1, 1), 2, np.float32), "1": np.full((1, 1), 7, np.float32)}
    checkpoint = safetensors.numpy.save(arrays, metadata={"foodqc": json.dumps({"format": 1, "model": contents})})
    network, optimiser = create_linear_network()
    assert restore_checkpoint(checkpoint, network, [optimiser]) == TrainingHistory([(3, 8, 0.25)], [0.5], 1.5)
    assert network.weight.item() == 2
    assert optimiser.state[network.weight]["momentum_buffer"].item() == 7


def test_checkpoint_with_non_finite_losses_restores_them():
    network, optimiser = create_linear_network()
    history = TrainingHistory([(1, 8, 0.0), (2, 8, 0.5)], [np.nan, np.inf], 2.0)
    restored = restore_checkpoint(create_checkpoint(network, [optimiser], history), network, [optimiser])
    np.testing.assert_array_equal(restored.losses, history.losses)


def test_module_imports_without_packages_that_gpu_machines_lack():
    blocked_names = ["django", "pydantic", "pyvips", "shapely"]
    program = f"import runpy, sys; sys.modules.update(dict.fromkeys({blocked_names})); runpy.run_path({__file__!r})"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.gpu
@requires_gpu
@pytest.mark.parametrize("name", ["light", pretrained.RESNET18])
def test_gpu_output_matches_cpu_within_three_percent(name):
    from foodqc.learn.features.backbones import create_backbone

    network = (LightUNet(2) if name == "light" else create_backbone(name)).eval()
    images = np.random.default_rng(0).integers(0, 256, (4, 224, 224, 3), np.uint8)
    cpu_output = network(devices.to_batch(images).cpu()).detach().numpy()
    devices.move_to_device(network)
    gpu_output = devices.run_in_batches(lambda batch: network(devices.to_batch(batch)).float().cpu().numpy(), images, 2)
    assert np.linalg.norm(gpu_output - cpu_output) < 0.03 * np.linalg.norm(cpu_output)
