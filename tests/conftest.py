import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings as hypothesis_settings

SIMULATED_STEP_SECONDS = 0.05

hypothesis_settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
hypothesis_settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI, only a GPU test may be skipped."""
    report = yield
    if report.skipped and os.environ.get("FOODQC_TEST_STRICT") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"This test may not be skipped here: {report.longrepr}"
    return report


def pytest_collection_modifyitems(config, items):
    if os.environ.get("FOODQC_TEST_DATABASE_URL"):
        return
    postgres_items = [item for item in items if item.get_closest_marker("postgres")]
    config.hook.pytest_deselected(items=postgres_items)
    items[:] = [item for item in items if item not in postgres_items]


def pytest_unconfigure():
    home = os.environ.get("FOODQC_HOME", "")
    if "foodqc-tests-" in home:
        shutil.rmtree(home, ignore_errors=True)


@pytest.fixture(scope="session")
def reference_directory():
    directory = os.environ.get("FOODQC_REFERENCE_DATA")
    if not directory:
        pytest.skip("FOODQC_REFERENCE_DATA does not name the directory of public reference data")
    return Path(directory).resolve()


@pytest.fixture(scope="session")
def require_weights():
    """A function that skips the test when the pretrained weights of the named repository are unavailable."""
    from foodqc.runtime.pretrained import WeightsUnavailable, locate_weights

    def skip_if_unavailable(repository):
        try:
            locate_weights(repository)
        except WeightsUnavailable as error:
            pytest.skip(str(error))

    return skip_if_unavailable


@pytest.fixture
def without_weights(monkeypatch, tmp_path):
    """An empty cache of pretrained weights, with downloads disabled."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "no-weights"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


@pytest.fixture(scope="module")
def simulated_clock():
    """Advance the training clock by a fixed time per step, so that a busy machine trains as far as an idle one."""
    from foodqc.learn.estimators.segmentation import crops, network_segmenter
    from foodqc.learn.networks import time_budget

    clock = SimpleNamespace(seconds=0.0)
    clock.monotonic = lambda: clock.seconds
    sample_batch = crops.CropSampler.sample_batch

    def sample_batch_and_advance_clock(*args):
        clock.seconds += SIMULATED_STEP_SECONDS
        return sample_batch(*args)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(crops.CropSampler, "sample_batch", sample_batch_and_advance_clock)
        monkeypatch.setattr(time_budget, "time", clock)
        monkeypatch.setattr(network_segmenter, "time", clock)
        yield
