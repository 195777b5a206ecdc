"""The plant-based meat demo: fibrosity scores from repeated ratings."""

from functools import partial

import numpy as np

from foodqc.synthetic.extrudate import generate_extrudate
from webapp.demo.builder import DemoBuilder, ImageRenderer

NAME = "Demo: plant-based meat"
TEMPLATE = "fibrosity"
DESCRIPTION = (
    "Extruded plant protein from four process settings, scored for fibrosity by two simulated raters in two rounds."
)
MEAN_FIBROSITY = {"Die at 40 °C": 8.2, "Die at 60 °C": 6.4, "Die at 80 °C": 4.3, "No cooling die": 2.4}
RATER_BIAS = {"Simulated rater 1": 0.4, "Simulated rater 2": -0.4}


def populate_study(builder: DemoBuilder) -> None:
    """Add ten scored runs of each process setting, and queue a model of fibrosity."""
    rng = np.random.default_rng(4)
    renderers: dict[str, ImageRenderer] = {}
    score_rows = []
    for product, mean_fibrosity in MEAN_FIBROSITY.items():
        for run_number in range(1, 11):
            path = f"{product}/Run {run_number}.jpg"
            fibrosity = float(np.clip(rng.normal(mean_fibrosity, 0.9), 1, 10))
            renderers[path] = partial(generate_extrudate, len(renderers), fibrosity=fibrosity)
            for rater, bias in RATER_BIAS.items():
                for round_number in (1, 2):
                    score = int(np.clip(round(rng.normal(fibrosity + bias, 0.6)), 1, 10))
                    score_rows.append([path, rater, round_number, score])
    builder.render_images(renderers)
    builder.write_table("scores.csv", ["image", "rater", "round", "fibrosity"], score_rows)
    builder.import_files(px_per_mm=14)
    builder.enqueue_training("fibrosity", "resnet18-head", minutes=0.5)
