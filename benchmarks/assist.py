"""Simulated clicks on coffee leaves and their lesions: `python -m benchmarks.assist`.

Each click is at the centre of the largest error, as is standard for this metric. Windows are chosen as the editor
chooses them for a user who is viewing the whole image.
"""

import csv
import statistics
import time

import cv2
import numpy as np
from scipy import ndimage

from benchmarks.common import DATA_DIRECTORY, print_table
from foodqc.assist.decoder import Decoder, load_features
from foodqc.assist.encoder import embed_image, export_decoder
from foodqc.assist.prompts import Box, Prompt
from foodqc.assist.windows import choose_object_window, find_reusable_window
from foodqc.formats.annotations.masks import read_mask_values
from foodqc.imaging.read import read_image
from foodqc.io.files import File
from foodqc.regions.raster import to_mask

MAX_CLICKS = 10
IMAGE_COUNT = 20
TARGET_IOU = 0.85
LESION_CLASS = 2
MIN_LESION_AREA_PX = 100


class SimulatedEditor:
    """Responds to prompts on one image, and records how long each click takes in the full-image window."""

    def __init__(self, decoder, rgb):
        self.decoder = decoder
        self.rgb = rgb
        self.click_seconds = []
        self._features_by_window = {}
        self._object_windows = []

    def get_features(self, window):
        if window not in self._features_by_window:
            crop = self.rgb[window.top : window.bottom, window.left : window.right]
            self._features_by_window[window] = load_features(embed_image(crop))
        return self._features_by_window[window]

    def predict_mask(self, prompt):
        height, width = self.rgb.shape[:2]
        full_window = Box(0, 0, width, height)
        features = self.get_features(full_window)
        start_time = time.perf_counter()
        shape = self.decoder.segment_object(features, full_window, prompt)
        self.click_seconds.append(time.perf_counter() - start_time)
        if not shape.is_empty:
            window = choose_object_window(Box(*shape.bounds), prompt.bounds, full_window, width, height)
            if window:
                window = find_reusable_window(self._object_windows, window, prompt.bounds) or window
                self._object_windows.append(window)
                shape = self.decoder.segment_object(self.get_features(window), window, prompt)
        return to_mask(shape, width, height)


def compute_depth_map(mask):
    return cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def add_corrective_click(prompt, true_mask, predicted_mask):
    false_negative_depths = compute_depth_map(true_mask & ~predicted_mask)
    false_positive_depths = compute_depth_map(predicted_mask & ~true_mask)
    if false_negative_depths.max() >= false_positive_depths.max():
        depths, clicks = false_negative_depths, prompt.include
    else:
        depths, clicks = false_positive_depths, prompt.exclude
    row, column = np.unravel_index(depths.argmax(), true_mask.shape)
    clicks.append((column + 0.5, row + 0.5))


def count_clicks(editor, true_mask):
    """Return the clicks that are needed to reach `TARGET_IOU`, or `MAX_CLICKS` + 1 if it is not reached."""
    prompt = Prompt()
    predicted_mask = np.zeros_like(true_mask)
    for click_count in range(1, MAX_CLICKS + 1):
        add_corrective_click(prompt, true_mask, predicted_mask)
        predicted_mask = editor.predict_mask(prompt)
        if (predicted_mask & true_mask).sum() >= TARGET_IOU * (predicted_mask | true_mask).sum():
            return click_count
    return MAX_CLICKS + 1


def sample_lesion_masks(class_map):
    """Return the masks of up to two random lesions."""
    lesion_map, _ = ndimage.label(class_map == LESION_CLASS)
    areas_px = np.bincount(lesion_map.ravel())
    lesion_ids = np.flatnonzero(areas_px[1:] >= MIN_LESION_AREA_PX) + 1
    return [lesion_map == lesion_id for lesion_id in np.random.default_rng(0).permutation(lesion_ids)[:2]]


def main():
    directory = DATA_DIRECTORY / "coffee-leaf-lesions"
    with (directory / "labels.csv").open() as stream:
        rows = [row for row in csv.DictReader(stream) if row["split"] == "test" and float(row["lesion_pct"])]
    decoder = Decoder(export_decoder())
    click_counts = {"leaves": [], "lesions": []}
    click_seconds = []
    for row in rows[:IMAGE_COUNT]:
        editor = SimulatedEditor(decoder, read_image(File.from_disk(directory / row["image"])).rgb)
        class_map = read_mask_values(File.from_disk(directory / row["mask"]))
        click_counts["leaves"].append(count_clicks(editor, class_map > 0))
        click_counts["lesions"] += [count_clicks(editor, mask) for mask in sample_lesion_masks(class_map)]
        click_seconds += editor.click_seconds
    print_table(
        ["Object", "Count", f"Median clicks to IoU {TARGET_IOU}", f"Reached within {MAX_CLICKS}"],
        [
            [name, len(counts), statistics.median(counts), f"{np.mean(np.array(counts) <= MAX_CLICKS):.0%}"]
            for name, counts in click_counts.items()
        ],
    )
    print(f"Median time from click to outline, in the library: {1000 * statistics.median(click_seconds):.0f} ms")


if __name__ == "__main__":
    main()
