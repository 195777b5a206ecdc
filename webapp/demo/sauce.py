"""The kimchi sauce demo: instrument readings estimated from colour."""

import numpy as np

from foodqc.imaging.preprocess import to_lab
from foodqc.synthetic.sauce import generate_sauce
from webapp.demo.builder import DemoBuilder

NAME = "Demo: kimchi sauce"
TEMPLATE = "sauce"
DESCRIPTION = "Kimchi sauce from four makers, with simulated salinity, Brix, moisture and colorimeter readings."
MEAN_CONCENTRATION = {"Maker A": 0.8, "Maker B": 0.6, "Maker C": 0.5, "Maker D": 0.2}
READING_NOISE_SD = {"salinity": 0.15, "brix": 0.6, "moisture": 0.8, "L": 0.4, "a": 0.4, "b": 0.4}
REPLICATE_COUNT = 3


def populate_study(builder: DemoBuilder) -> None:
    """Add eight batches of each maker with replicate readings, and queue models of salinity and Brix."""
    rng = np.random.default_rng(6)
    samples = [(product, f"Batch {number}") for product in MEAN_CONCENTRATION for number in range(1, 9)]
    reading_rows = []
    for seed, (product, sample) in enumerate(samples):
        concentration = float(np.clip(rng.normal(MEAN_CONCENTRATION[product], 0.1), 0, 1))
        rgb = generate_sauce(seed, concentration=concentration)
        builder.write_image(f"{product}/{sample}.jpg", rgb)
        true_values = _compute_true_readings(rgb, concentration)
        for _ in range(REPLICATE_COUNT):
            readings = rng.normal(true_values, list(READING_NOISE_SD.values())).round(2)
            reading_rows.append([product, sample, *readings.tolist()])
    builder.write_table("readings.csv", ["product", "sample", *READING_NOISE_SD], reading_rows)
    builder.import_files(px_per_mm=6)
    builder.enqueue_training("salinity", "colour-ann")
    builder.enqueue_training("brix", "shallow-cnn", minutes=0.5)


def _compute_true_readings(rgb: np.ndarray, concentration: float) -> list[float]:
    """Return the noise-free readings in the order of `READING_NOISE_SD`. Colour is the mean over the image's centre."""
    salinity = 2 + 3 * concentration
    brix = 14 + 16 * concentration
    moisture = 84 - 18 * concentration
    mean_lab = to_lab(rgb[160:360, 160:360]).mean(axis=(0, 1))
    return [salinity, brix, moisture, *mean_lab]
