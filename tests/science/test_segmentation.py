"""The segmenters, their training data and their metrics."""

from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foodqc.errors import FoodQCError
from foodqc.io.files import File
from foodqc.learn.container import decode_container, encode_container
from foodqc.learn.contracts import Task
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.estimators.segmentation import crops
from foodqc.learn.estimators.segmentation.auto import AutoSegmenter
from foodqc.learn.estimators.segmentation.instances import LabelShapePrior, render_depth_map
from foodqc.learn.estimators.segmentation.tiles import iterate_tiles, scale_window
from foodqc.learn.evaluation.segmentation import (
    compute_segmentation_metrics,
    count_image_matches,
    count_matched_objects,
)
from foodqc.learn.export.onnx_export import export_onnx
from foodqc.learn.registry import create_segmenter, get_methods
from foodqc.regions.raster import polygonize_components, polygonize_mask, to_mask
from foodqc.regions.shapes import LabelledGeometry, compute_iou, create_rectangle, merge_geometries
from foodqc.runtime import pretrained
from tests.factories import create_spot_image, encode_image

REQUIRED_WEIGHTS = {"unet++": pretrained.RESNET18, "mask-rcnn": pretrained.RESNET50}
TOUCHING_CELLS = [create_rectangle(x, y, x + 20, y + 20) for x in (5, 25, 45) for y in (5, 25)]
TOUCHING_CELLS_MASK = to_mask(merge_geometries(TOUCHING_CELLS), 80, 60)


def create_input(rgb, px_per_mm=None):
    return ModelInput(File.from_bytes("image.png", encode_image(rgb)), px_per_mm=px_per_mm)


def create_training_set(px_per_mm=None):
    """Return three inputs and their regions, all labelled `knot`."""
    inputs = []
    regions = []
    for seed in range(3):
        rgb, mask = create_spot_image(seed)
        inputs.append(create_input(rgb, px_per_mm))
        regions.append([LabelledGeometry("knot", shape) for shape in polygonize_components(mask)])
    return inputs, regions


def merge_regions(regions):
    return merge_geometries([region.shape for region in regions])


@pytest.fixture(scope="module", params=get_methods(Task.SEGMENTATION))
def fitted(request, simulated_clock, require_weights):
    """Each segmenter after a few steps, with its prediction for an image of 150 × 150 px."""
    if request.param in REQUIRED_WEIGHTS:
        require_weights(REQUIRED_WEIGHTS[request.param])
    method = create_segmenter(request.param, {"width": 2} if request.param == "cre-mrcnn" else {})
    method.fit(*create_training_set(), RunContext(time_budget_minutes=0.002))
    image = create_input(create_spot_image(9, size_px=150)[0])
    return SimpleNamespace(method=method, image=image, regions=method.predict(image, RunContext()))


def test_segmenter_predicts_valid_regions_inside_image(fitted):
    for region in fitted.regions:
        assert region.label == "knot"
        assert region.shape.is_valid
        assert create_rectangle(0, 0, 150, 150).covers(region.shape)


def test_segmenter_after_serialization_predicts_same_regions(fitted):
    restored = decode_container(encode_container(fitted.method))
    assert restored.predict(fitted.image, RunContext()) == fitted.regions


def test_segmenter_onnx_export_accepts_any_size_unless_mask_rcnn(fitted):
    if fitted.method.name == "mask-rcnn":
        with pytest.raises(FoodQCError, match="no ONNX form"):
            export_onnx(fitted.method)
    else:
        session = onnxruntime.InferenceSession(export_onnx(fitted.method).data)
        assert session.get_inputs()[0].shape == ["count", "rows", "columns", 3]


@pytest.fixture(scope="module")
def trained_auto(simulated_clock):
    return AutoSegmenter().fit(*create_training_set(px_per_mm=10), RunContext(time_budget_minutes=0.05))


@pytest.fixture(scope="module")
def mosaic(trained_auto):
    """An image of 120 knots that fits in one tile, its mask, and the predicted regions."""
    rgb, mask = create_spot_image(20)
    image = create_input(np.tile(rgb, (5, 6, 1)))
    return SimpleNamespace(image=image, mask=np.tile(mask, (5, 6)), regions=trained_auto.predict(image, RunContext()))


def test_auto_on_unseen_image_finds_every_knot(mosaic):
    assert len(mosaic.regions) == 120
    assert compute_iou(merge_regions(mosaic.regions), polygonize_mask(mosaic.mask)) > 0.85


def test_auto_with_smaller_tiles_predicts_same_regions(trained_auto, mosaic, monkeypatch):
    monkeypatch.setattr(AutoSegmenter, "tile_size_px", 448)
    tiled_regions = trained_auto.predict(mosaic.image, RunContext())
    assert compute_iou(merge_regions(mosaic.regions), merge_regions(tiled_regions)) > 0.999


def test_auto_at_higher_magnification_finds_knots(trained_auto):
    rgb, mask = (array.repeat(3, axis=0).repeat(3, axis=1) for array in create_spot_image(20))
    regions = trained_auto.predict(create_input(rgb, px_per_mm=30), RunContext())
    assert compute_iou(merge_regions(regions), polygonize_mask(mask)) > 0.85


def test_target_with_nested_labels_keeps_both():
    regions = [
        LabelledGeometry("fat", create_rectangle(30, 30, 40, 50)),
        LabelledGeometry("muscle", create_rectangle(10, 10, 90, 90)),
    ]
    method = AutoSegmenter()
    method.fit_label_statistics([create_input(create_spot_image(0)[0])], [regions])
    class_map = method.render_target(regions, 100, 100)[..., 0]
    for region in regions:
        has_label = np.array([region.label in class_labels for class_labels in method.classes_])
        assert has_label[class_map].sum() == region.shape.area


def test_shape_prior_detects_touching_instances():
    assert LabelShapePrior.fit([TOUCHING_CELLS]).has_touching_instances
    isolated_cells = [create_rectangle(0, 0, 9, 9), create_rectangle(40, 0, 49, 9)]
    assert not LabelShapePrior.fit([isolated_cells]).has_touching_instances


def test_extract_instances_with_depth_map_separates_touching_objects():
    depth_map = render_depth_map(TOUCHING_CELLS, 80, 60)
    shapes = LabelShapePrior.fit([TOUCHING_CELLS]).extract_instances(TOUCHING_CELLS_MASK, depth_map)
    assert count_matched_objects(TOUCHING_CELLS, shapes) == 6


def test_extract_instances_without_depth_map_keeps_component_whole():
    assert len(LabelShapePrior.fit([TOUCHING_CELLS]).extract_instances(TOUCHING_CELLS_MASK, None)) == 1


class MemoryCheckpointStore(dict):
    read = dict.get
    write = dict.__setitem__


@pytest.fixture(scope="module")
def resumed_run(simulated_clock):
    """A run that was interrupted at 60% and started again, with the progress that its second attempt reported."""
    checkpoints = MemoryCheckpointStore()
    progress_values = []

    def interrupt_late(fraction, message):
        if fraction > 0.6:
            raise KeyboardInterrupt

    def record_training_progress(fraction, message):
        if "Training" in message:
            progress_values.append(fraction)

    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(AutoSegmenter, "min_steps", 1)
        context = RunContext(time_budget_minutes=0.01, checkpoints=checkpoints, on_progress=interrupt_late)
        with pytest.raises(KeyboardInterrupt):
            AutoSegmenter().fit(*create_training_set(), context)
        context = RunContext(time_budget_minutes=0.01, checkpoints=checkpoints, on_progress=record_training_progress)
        method = AutoSegmenter().fit(*create_training_set(), context)
    return SimpleNamespace(method=method, context=context, progress_values=progress_values)


def test_training_after_interruption_resumes_from_checkpoint(resumed_run):
    assert resumed_run.progress_values[0] > 0.25
    assert "checkpoint" in resumed_run.context.notes[0]


def test_training_with_step_schedule_reproduces_resumed_weights(resumed_run):
    context = RunContext(time_budget_minutes=9, step_schedules=dict(resumed_run.context.step_schedules))
    repeated = AutoSegmenter().fit(*create_training_set(), context)
    for name, array in repeated.weights_.items():
        assert np.array_equal(resumed_run.method.weights_[name], array), name


@pytest.fixture
def bounded_sampler(monkeypatch):
    """A sampler that allows 1.2 MB for each image, holding one image of 5 MB."""
    monkeypatch.setattr(crops, "MAX_MEMORY_BYTES", 2_400_000)
    rgb, mask = create_spot_image(0)
    sampler = crops.CropSampler(image_count=2, size_px=64, seed=0)
    sampler.add_image(np.tile(rgb, (9, 9, 1)), np.tile(mask, (9, 9))[..., None])
    return sampler


def test_crop_sampler_with_large_image_stays_within_memory_limit(bounded_sampler):
    assert bounded_sampler.stored_bytes <= 1_200_000


def test_crop_sampler_keeps_images_and_targets_aligned(bounded_sampler):
    batch = bounded_sampler.sample_batch(np.random.default_rng(0), 30)
    assert ((batch.images[..., 2] > 85) == batch.targets[..., 0]).mean() > 0.97


@given(st.integers(1, 900), st.integers(1, 900), st.floats(1, 5))
def test_tile_cores_at_any_scale_cover_each_pixel_once(height, width, factor):
    coverage = np.zeros((round(height * factor), round(width * factor)), np.uint8)
    factors = (coverage.shape[0] / height, coverage.shape[1] / width)
    for tile in iterate_tiles(height, width, 256, 32):
        assert max(axis.stop - axis.start for axis in tile.window) <= 256
        coverage[scale_window(tile.core, factors)] += 1
    assert (coverage == 1).all()


def test_segmentation_metrics_match_worked_example():
    true_boxes = [(0, 0, 10, 10), (20, 0, 30, 10)]
    predicted_boxes = [(0, 0, 10, 8), (26, 0, 36, 10), (0, 20, 2, 30)]
    true_regions = [LabelledGeometry("a", create_rectangle(*box)) for box in true_boxes]
    predicted_regions = [LabelledGeometry("a", create_rectangle(*box)) for box in predicted_boxes]
    counts = count_image_matches(true_regions, predicted_regions, ["a"], 40, 40)
    metrics = compute_segmentation_metrics([counts], 1600)
    expected = {"iou": 120 / 280, "dice": 0.6, "precision": 1 / 3, "recall": 0.5, "count_mae": 1, "area_error_pct": 0}
    assert metrics.model_dump(include=set(expected)) == pytest.approx(expected)
