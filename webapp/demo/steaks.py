"""The beef marbling demo: scores, readings, annotation, blind scoring and specification limits."""

from functools import partial

import numpy as np

from foodqc.regions.shapes import create_polygon
from foodqc.synthetic.steak import generate_steak
from webapp.annotation.services.workflow import assign_images
from webapp.demo.builder import DemoBuilder, ImageRenderer
from webapp.quality.models import Limit
from webapp.quality.services.limits import set_limit
from webapp.scoring.services.rounds import open_round
from webapp.studies.models import Attribute, Role
from webapp.studies.selectors.values import compute_image_values

NAME = "Demo: beef marbling"
TEMPLATE = "marbling"
DESCRIPTION = (
    "Steaks from five suppliers, scored for marbling by three simulated raters. "
    "The last lot has no scores, so the model estimates it."
)
MEAN_FAT_PCT = {"Grain-fed reserve": 15, "Grain-fed": 10.5, "Mixed feed": 9.5, "Grass-fed": 5.5, "Lean select": 3}
RATER_BIAS = {"Simulated rater 1": 0.3, "Simulated rater 2": 0.0, "Simulated rater 3": -0.4}
LOT_COUNT = 9


def populate_study(builder: DemoBuilder) -> None:
    """Add nine lots of each supplier, work for an expert, and limits, and queue two models of marbling."""
    study = builder.study
    Attribute.objects.get_or_create(study=study, name="fat content", kind="reading", unit="%")
    image_paths = _write_input_files(builder)
    builder.import_files(px_per_mm=4.5, naming="")
    marbling = study.attributes.get(name="marbling")
    if not marbling.rounds.exists():
        _create_annotations(builder, image_paths)
        _open_scoring_round(builder, marbling)
    _create_limits(builder, marbling)
    for method in ("texture-svr", "auto"):
        builder.enqueue_training("marbling", method)


def _round_to_half(value: float) -> float:
    return round(2 * value) / 2


def _render_steak(seed: int, fat_pct: float) -> np.ndarray:
    return generate_steak(seed, marbling_pct=fat_pct).rgb


def _write_input_files(builder: DemoBuilder) -> list[str]:
    """Write two images of each lot, and the tables. Return the images' paths, whose indices are their seeds."""
    rng = np.random.default_rng(1)
    renderers: dict[str, ImageRenderer] = {}
    sample_rows = []
    score_rows = []
    reading_rows = []
    for product, mean_fat_pct in MEAN_FAT_PCT.items():
        for lot_number in range(1, LOT_COUNT + 1):
            sample = f"Lot {lot_number}"
            lot_fat_pct = mean_fat_pct * rng.lognormal(0, 0.16)
            reading_rows += [[product, sample, round(0.8 * lot_fat_pct + rng.normal(1, 0.3), 2)] for _ in range(2)]
            for suffix in "ab":
                path = f"{product}/lot-{lot_number}{suffix}.jpg"
                visible_fat_pct = lot_fat_pct * rng.lognormal(0, 0.06)
                renderers[path] = partial(_render_steak, len(renderers), visible_fat_pct)
                sample_rows.append([path, product, sample, f"2026-11-{3 * lot_number:02}"])
                if lot_number == LOT_COUNT:
                    continue
                for rater, bias in RATER_BIAS.items():
                    score = _round_to_half(0.5 * visible_fat_pct + 0.5 + rng.normal(bias, 0.45))
                    score_rows.append([path, rater, float(np.clip(score, 0.5, 10))])
    builder.render_images(renderers)
    builder.write_table("1-samples.csv", ["image", "product", "sample", "date"], sample_rows)
    builder.write_table("2-scores.csv", ["image", "rater", "marbling"], score_rows)
    builder.write_table("3-readings.csv", ["product", "sample", "fat content"], reading_rows)
    return list(renderers)


def _create_annotations(builder: DemoBuilder, image_paths: list[str]) -> None:
    """Add two simulated experts' differing annotations of a few images, and assign others to the demo's expert."""
    study = builder.study
    expert = builder.users[Role.EXPERT]
    muscle_label = study.labels.get(name="muscle")
    images_by_path = {image.path: image for image in study.images.all()}
    for seed in range(0, len(image_paths), 24):
        image = images_by_path[image_paths[seed]]
        muscle = create_polygon(generate_steak(seed).muscle)
        for user, offset_px in ((builder.owner, 4), (expert, -2)):
            builder.annotate_image(image, user, [(muscle_label, muscle.buffer(offset_px).simplify(1))])
    assign_images(study, study.images.filter(path__in=image_paths[5::14]), [expert], 1, builder.owner)


def _open_scoring_round(builder: DemoBuilder, marbling: Attribute) -> None:
    """Add reference images for `marbling`, and open a round on one product for the owner and the expert."""
    for image_id, value in list(compute_image_values(marbling).items())[::14]:
        marbling.references.create(image_id=image_id, value=_round_to_half(value))
    raters = [builder.owner, builder.users[Role.EXPERT]]
    open_round(builder.study, builder.owner, marbling, raters, product=builder.study.products.get(name="Mixed feed"))


def _create_limits(builder: DemoBuilder, marbling: Attribute) -> None:
    study = builder.study
    key = f"attribute:{marbling.pk}"
    limits = [
        Limit(study=study, key=key, low=1.5),
        Limit(study=study, key=key, product=study.products.get(name="Grain-fed reserve"), low=7),
        Limit(study=study, key=key, product=study.products.get(name="Lean select"), high=3),
    ]
    for limit in limits:
        set_limit(limit, builder.owner)
