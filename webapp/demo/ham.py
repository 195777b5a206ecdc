"""The ham demo: marbling scores for annotated muscles."""

from typing import NamedTuple

import numpy as np

from foodqc.regions.shapes import create_polygon
from foodqc.synthetic.ham import generate_ham_slice
from webapp.demo.builder import DemoBuilder
from webapp.studies.models import Score


class GroundTruth(NamedTuple):
    muscles: dict[str, np.ndarray]
    """The vertices of each muscle, by name."""
    fat_pct: np.ndarray
    """One value for each of `muscles`."""


NAME = "Demo: ham marbling"
TEMPLATE = "ham"
DESCRIPTION = (
    "Slices of dry-cured ham with three muscles outlined in each. "
    "A simulated rater has scored every muscle for marbling."
)
MEAN_FAT_PCT = {"Acorn-fed": 10, "Duroc cross": 6.5, "White pig": 3.5}
MUSCLE_FAT_FACTORS = np.array([1, 0.6, 1.9])
"""The relative fat content of the biceps femoris, semimembranosus and semitendinosus."""


def populate_study(builder: DemoBuilder) -> None:
    """Add seven annotated and scored slices of each product, and queue models of the muscles and of marbling."""
    rng = np.random.default_rng(5)
    truth_by_path: dict[str, GroundTruth] = {}
    for product, mean_fat_pct in MEAN_FAT_PCT.items():
        for ham_number in range(1, 8):
            path = f"{product}/Ham {ham_number}.jpg"
            fat_pct = mean_fat_pct * MUSCLE_FAT_FACTORS * rng.lognormal(0, 0.15, 3)
            ham = generate_ham_slice(len(truth_by_path), marbling_pct=fat_pct.tolist(), has_bone=ham_number % 2 == 0)
            builder.write_image(path, ham.rgb)
            truth_by_path[path] = GroundTruth(ham.muscles, fat_pct)
    builder.import_files(px_per_mm=2.8)
    _annotate_and_score_muscles(builder, truth_by_path, rng)
    builder.enqueue_training("regions", "auto", minutes=0.5)
    for area in ("automatic-square", "outline"):
        builder.enqueue_training("marbling", "texture-svr", settings={"area": area})


def _annotate_and_score_muscles(
    builder: DemoBuilder, truth_by_path: dict[str, GroundTruth], rng: np.random.Generator
) -> None:
    study = builder.study
    labels_by_name = {label.name: label for label in study.labels.all()}
    marbling = study.attributes.get()
    rater, _ = study.raters.get_or_create(name="Simulated rater", key="simulated rater")
    for image in study.images.filter(scores=None):
        truth = truth_by_path[image.path]
        regions = [(labels_by_name[name], create_polygon(vertices)) for name, vertices in truth.muscles.items()]
        annotation = builder.annotate_image(image, builder.owner, regions)
        perceived_scores = rng.normal(0.5 + 0.4 * truth.fat_pct, 0.3)
        scores = np.clip(np.round(2 * perceived_scores) / 2, 0.5, 10)
        Score.objects.bulk_create(
            Score(study=study, image=image, region=region, attribute=marbling, rater=rater, value=score)
            for region, score in zip(annotation.get_regions(), scores.tolist(), strict=True)
        )
