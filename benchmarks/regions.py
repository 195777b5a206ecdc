"""Accuracy of the segmenters and classifiers on public data, with the target for each data set.

python -m benchmarks.regions [--only SET ...] [--methods NAME ...] [--minutes N]
"""

import argparse
import csv
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import cv2
import numpy as np

from benchmarks.common import DATA_DIRECTORY, measure_median_seconds, print_table
from foodqc.formats.annotations.masks import read_mask_values
from foodqc.imaging.read import read_image
from foodqc.io.files import File
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.evaluation.segmentation import count_matched_objects
from foodqc.learn.registry import create_classifier, create_segmenter
from foodqc.learn.tasks.classification.training import train_classifier
from foodqc.measure.pores import find_pores
from foodqc.measure.settings import PoreSettings, TissueSettings
from foodqc.measure.tissue import find_elements
from foodqc.regions.raster import polygonize_components, polygonize_instances, rasterize_labels
from foodqc.regions.shapes import LabelledGeometry

SEGMENTERS = ["auto", "unet++", "cre-mrcnn", "mask-rcnn"]
CLASS_IDS = {"1": 1, "2": 2}
FOLD_COUNT = 3


class Example:
    """One row of a data set's `labels.csv`. Each region's label is its class id as text."""

    def __init__(self, directory, row):
        self.row = row
        self.image = ModelInput(File.from_disk(directory / row["image"]), row["sample"])
        self.class_map = read_mask_values(File.from_disk(directory / row["mask"]))
        if "regions" in row:
            instance_map = read_mask_values(File.from_disk(directory / row["regions"]))
            self.regions = [
                LabelledGeometry(str(np.bincount(self.class_map[window][mask]).argmax()), shape)
                for window, mask, shape in polygonize_instances(instance_map)
            ]
        else:
            self.regions = [
                LabelledGeometry(str(class_id), shape)
                for class_id in range(1, self.class_map.max() + 1)
                for shape in polygonize_components(self.class_map == class_id)
            ]

    def predict_class_map(self, segmenter):
        height, width = self.class_map.shape
        return rasterize_labels(segmenter.predict(self.image, RunContext()), CLASS_IDS, width, height)

    def count_object_errors(self, predicted_shapes):
        """Return the false negatives plus the false positives."""
        true_shapes = [region.shape for region in self.regions]
        return len(true_shapes) + len(predicted_shapes) - 2 * count_matched_objects(true_shapes, predicted_shapes)


def load_examples(dataset_name, split=None):
    directory = DATA_DIRECTORY / dataset_name
    with (directory / "labels.csv").open() as stream:
        return [Example(directory, row) for row in csv.DictReader(stream) if split is None or row["split"] == split]


def fit_segmenter(method_name, examples, minutes):
    inputs = [example.image for example in examples]
    regions = [example.regions for example in examples]
    return create_segmenter(method_name).fit(inputs, regions, RunContext(time_budget_minutes=minutes))


def compute_class_ious(examples, predicted_maps):
    """Return the pooled IoU of the background and of classes 1 and 2."""
    matrix = sum(
        np.bincount((3 * example.class_map + predicted_map).ravel(), minlength=9)
        for example, predicted_map in zip(examples, predicted_maps, strict=True)
    ).reshape(3, 3)
    return np.diag(matrix) / np.maximum(matrix.sum(axis=0) + matrix.sum(axis=1) - np.diag(matrix), 1)


def evaluate_pork(method_name, minutes, max_training_images=None):
    segmenter = fit_segmenter(method_name, load_examples("pork-marbling", "train")[:max_training_images], minutes)
    examples = load_examples("pork-marbling", "test")
    predicted_maps = [example.predict_class_map(segmenter) for example in examples]
    iou = compute_class_ious(examples, predicted_maps)[1]
    errors_pct = [
        abs(predicted_map.sum() / example.class_map.sum() - 1) * float(example.row["marbling_pct"])
        for example, predicted_map in zip(examples, predicted_maps, strict=True)
    ]
    bgr = np.tile(read_image(examples[0].image.file).rgb, (2, 2, 1))[:512, :512, ::-1]
    timing_image = ModelInput(File.from_bytes("512.bmp", cv2.imencode(".bmp", bgr)[1].tobytes()))
    seconds = measure_median_seconds(lambda: segmenter.predict(timing_image, RunContext()))
    return f"IoU {iou:.3f}; share off by {np.mean(errors_pct):.2f} points; {1000 * seconds:.0f} ms at 512 px"


def evaluate_coffee(method_name, minutes):
    segmenter = fit_segmenter(method_name, load_examples("coffee-leaf-lesions", "train"), minutes)
    examples = load_examples("coffee-leaf-lesions", "test")
    ious = compute_class_ious(examples, [example.predict_class_map(segmenter) for example in examples])
    return f"mean IoU {ious.mean():.3f}; lesions {ious[2]:.3f}"


def evaluate_objects(dataset_name, threshold_pipelines, method_name, minutes):
    """Cross-validate by image. The baseline is the one of `threshold_pipelines` that does best on the whole set."""
    examples = load_examples(dataset_name)
    for example in examples:
        example.regions = [LabelledGeometry("object", region.shape) for region in example.regions]
    error_count = 0
    for fold in range(FOLD_COUNT):
        training_examples = [example for index, example in enumerate(examples) if index % FOLD_COUNT != fold]
        segmenter = fit_segmenter(method_name, training_examples, minutes)
        for example in examples[fold::FOLD_COUNT]:
            regions = segmenter.predict(example.image, RunContext())
            error_count += example.count_object_errors([region.shape for region in regions])
    baseline_error_count = min(
        sum(example.count_object_errors(pipeline(read_image(example.image.file).rgb)) for example in examples)
        for pipeline in threshold_pipelines
    )
    return f"{error_count} object errors; thresholds make {baseline_error_count}"


def evaluate_rice(method_name, minutes):
    examples = load_examples("rice-root-cells-vs-spaces")
    inputs = [
        ModelInput(example.image.file, example.image.sample, region.shape)
        for example in examples
        for region in example.regions
    ]
    labels = [region.label for example in examples for region in example.regions]
    result = train_classifier(create_classifier(method_name), inputs, labels, RunContext(time_budget_minutes=minutes))
    return f"macro F1 {result.evaluation.metrics.f1:.3f}"


def segment_pores(rgb, *, invert, **settings):
    fields = find_pores(255 - rgb if invert else rgb, PoreSettings(skip_backdrop=False, **settings))
    return polygonize_components(fields[0].mask)


PORE_PIPELINES = [
    partial(segment_pores, invert=invert, sharpen=sharpen, shading_window_pct=window_pct, min_area_px=area_px)
    for invert, sharpen, window_pct, area_px in product((False, True), (0, 0.5), (0, 15, 50), (4, 30, 80))
]
WALL_PIPELINES = [
    partial(find_elements, settings=TissueSettings(walls=walls, blur_px=blur_px, min_area_px=area_px, keep_border=True))
    for walls, blur_px, area_px in product(("dark", "bright"), (1, 2, 4), (80, 500))
]


@dataclass(frozen=True)
class Benchmark:
    evaluate: Callable[[str, float], str]
    """Takes a method name and a time budget in minutes, and returns the result as text."""
    minutes: float
    method_names: list[str]
    target: str


BENCHMARKS = {
    "pork": Benchmark(evaluate_pork, 14, SEGMENTERS, "IoU ≥ 0.77; share within 0.3"),
    "pork-10": Benchmark(partial(evaluate_pork, max_training_images=10), 2, SEGMENTERS, "IoU ≥ 0.60"),
    "coffee": Benchmark(evaluate_coffee, 14, SEGMENTERS, "mean IoU ≥ 0.94"),
    "foam": Benchmark(partial(evaluate_objects, "foam-bubbles", PORE_PIPELINES), 2, SEGMENTERS, "half the errors"),
    "walls": Benchmark(partial(evaluate_objects, "plant-cell-walls", WALL_PIPELINES), 2, SEGMENTERS, "half the errors"),
    "rice": Benchmark(evaluate_rice, 5, ["auto", "rbnn"], "macro F1 ≥ 0.91"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--minutes", type=float, help="The time budget of each training, instead of the default.")
    arguments = parser.parse_args()
    rows = []
    for name in arguments.only:
        benchmark = BENCHMARKS[name]
        minutes = arguments.minutes or benchmark.minutes
        for method_name in arguments.methods or benchmark.method_names:
            start_time = time.perf_counter()
            result = benchmark.evaluate(method_name, minutes)
            elapsed_seconds = round(time.perf_counter() - start_time)
            rows.append([name, f"`{method_name}`", minutes, result, benchmark.target, elapsed_seconds])
            print(rows[-1], file=sys.stderr, flush=True)
    print_table(["Set", "Method", "Budget (min)", "Result", "Target for `auto`", "Seconds in all"], rows)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
