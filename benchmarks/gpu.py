"""The CUDA path, compared with a plain eager loop and with the same machine's CPU. It needs no Django."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import torch

from benchmarks.common import (
    COMPARISON_COLUMNS,
    build_comparison_row,
    create_steak_dataset,
    measure_median_seconds,
    print_table,
)
from foodqc.imaging.renditions import encode_jpeg
from foodqc.io.files import File
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.features.backbones import compute_resnet18_features, create_backbone
from foodqc.learn.registry import create_regressor, create_segmenter
from foodqc.regions.shapes import LabelledGeometry, compute_iou, create_polygon, merge_geometries
from foodqc.runtime import pretrained
from foodqc.runtime.devices import to_batch
from foodqc.synthetic.floss import generate_floss

IMAGE_COUNT = 120
TRAINING_SECONDS = 20


def compare_with_eager_loop():
    images = np.random.default_rng(0).integers(0, 256, (1024, 224, 224, 3), np.uint8)
    network = create_backbone(pretrained.RESNET18).eval().cuda()

    @torch.no_grad()
    def run_eager_loop():
        return np.concatenate([network(to_batch(batch).contiguous()).cpu().numpy() for batch in np.split(images, 128)])

    expected = run_eager_loop()
    assert np.linalg.norm(compute_resnet18_features(images) - expected) < 0.03 * np.linalg.norm(expected)
    foodqc_seconds = measure_median_seconds(lambda: compute_resnet18_features(images))
    eager_seconds = measure_median_seconds(run_eager_loop)
    row = build_comparison_row("ResNet-18 features of 1,024 views", "eager PyTorch", foodqc_seconds, eager_seconds)
    print_table(COMPARISON_COLUMNS, [row])


def measure_regression():
    dataset = create_steak_dataset(IMAGE_COUNT, 720)
    files = [File.from_bytes(name, data) for name, data in dataset.items() if name.endswith(".jpg")]
    inputs = [ModelInput(file, str(index % 40)) for index, file in enumerate(files)]
    values = 1 + 8 * (np.arange(IMAGE_COUNT) % 40) / 40
    regressor = create_regressor("auto").fit(inputs[::2], values[::2], RunContext())
    start_time = time.perf_counter()
    predictions = regressor.predict(inputs[1::2], RunContext())
    return {
        "`auto` estimates from JPEGs of 720 px, photos/s": len(predictions) / (time.perf_counter() - start_time),
        "Their MAE on a scale of 1 to 9": float(np.abs(predictions - values[1::2]).mean()),
    }


def merge_regions(regions):
    return merge_geometries([region.shape for region in regions])


def measure_segmentation():
    specimens = [generate_floss(seed) for seed in range(20)]
    inputs = [ModelInput(File.from_bytes("floss.jpg", encode_jpeg(specimen.rgb))) for specimen in specimens]
    regions = [
        [LabelledGeometry("knot", create_polygon(points)) for points in specimen.knots] for specimen in specimens
    ]
    # An untimed first fit loads the CUDA kernels.
    create_segmenter("auto").fit(inputs[:10], regions[:10], RunContext(time_budget_minutes=0.01))

    context = RunContext(time_budget_minutes=TRAINING_SECONDS / 60)
    start_time = time.perf_counter()
    segmenter = create_segmenter("auto").fit(inputs[:10], regions[:10], context)
    training_seconds = time.perf_counter() - start_time
    blocks = [block for schedule in context.step_schedules.values() for block in schedule]
    crop_count = sum(step_count * batch_size for step_count, batch_size, _ in blocks)

    def predict_test_images():
        return [segmenter.predict(image, RunContext()) for image in inputs[10:]]

    ious = [
        compute_iou(merge_regions(predicted), merge_regions(expected))
        for predicted, expected in zip(predict_test_images(), regions[10:], strict=True)
    ]
    return {
        "`auto` for regions, training crops/s": crop_count / training_seconds,
        f"Its IoU after {TRAINING_SECONDS} s": float(np.mean(ious)),
        "Its outlines from JPEGs, photos/s": len(ious) / measure_median_seconds(predict_test_images, 3),
    }


def measure_in_subprocess(**env):
    command = [sys.executable, "-m", "benchmarks.gpu", "--measure"]
    return json.loads(subprocess.check_output(command, env=os.environ | env))


def main():
    if "--measure" in sys.argv:
        print(json.dumps(measure_regression() | measure_segmentation()))
    elif not torch.cuda.is_available():
        print("Not run: there is no CUDA device.\n")
    else:
        compare_with_eager_loop()
        gpu_results = measure_in_subprocess()
        cpu_results = measure_in_subprocess(CUDA_VISIBLE_DEVICES="")
        columns = ["Work", torch.cuda.get_device_name(), f"CPU, {torch.get_num_threads()} threads"]
        print_table(columns, [[name, gpu_results[name], cpu_results[name]] for name in gpu_results])


if __name__ == "__main__":
    main()
