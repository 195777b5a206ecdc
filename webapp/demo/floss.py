"""The pork floss demo: pores in five fields, knot segmentation, and rankings by image and by panel."""

from typing import NamedTuple

import numpy as np
from django.db import transaction

from foodqc.ranking.schemas import CriterionSettings
from foodqc.regions.shapes import create_polygon
from foodqc.synthetic.floss import generate_floss
from webapp.demo.builder import DemoBuilder
from webapp.demo.tasting import SCALE_MAXIMUM, SimulatedAttribute, simulate_panel
from webapp.studies.presets import STUDY_TEMPLATES


class FlossProfile(NamedTuple):
    knot_count: int
    gaps_pct: float
    gap_px: float
    liking: float


NAME = "Demo: pork floss"
TEMPLATE = "floss"
DESCRIPTION = (
    "Pork floss of four brands. Pores are measured in five fields, a model segments the knots, "
    "and the ranking from the photos can be compared with a simulated panel's."
)
PRODUCT_PROFILES = {
    "Brand A": FlossProfile(knot_count=3, gaps_pct=24, gap_px=5, liking=7.8),
    "Brand B": FlossProfile(knot_count=5, gaps_pct=21, gap_px=6.5, liking=6.6),
    "Brand C": FlossProfile(knot_count=8, gaps_pct=17, gap_px=8, liking=4.9),
    "Brand D": FlossProfile(knot_count=11, gaps_pct=13, gap_px=9.5, liking=3.6),
}


def populate_study(builder: DemoBuilder) -> None:
    """Add five measured lots of each brand, annotate two of them, create the rankings, and queue a model of knots."""
    study = builder.study
    rng = np.random.default_rng(7)
    knots_by_path: dict[str, list[np.ndarray]] = {}
    for product, profile in PRODUCT_PROFILES.items():
        for lot_number in range(1, 6):
            path = f"{product}/Lot {lot_number}.jpg"
            knot_count = profile.knot_count + int(rng.integers(-1, 2))
            gaps_pct = rng.normal(profile.gaps_pct, 1)
            floss = generate_floss(len(knots_by_path), knot_count=knot_count, gaps_pct=gaps_pct, gap_px=profile.gap_px)
            builder.write_image(path, floss.rgb)
            knots_by_path[path] = floss.knots
    study.measurement_settings = {"pores": {"region_px": 220}}
    study.save()
    builder.import_files(px_per_mm=10)
    builder.measure_pores()

    knot_label = study.labels.get()
    for image in study.images.filter(path__regex="Lot [12]", annotations=None):
        regions = [(knot_label, create_polygon(vertices)) for vertices in knots_by_path[image.path]]
        builder.annotate_image(image, builder.owner, regions)
    if not study.panels.exists():
        with transaction.atomic():
            _create_panel_ranking(builder)
            _create_image_ranking(builder, knot_label.pk)
    builder.enqueue_training("regions", "auto", minutes=0.5)


def _create_panel_ranking(builder: DemoBuilder) -> None:
    """Simulate a panel in which every attribute follows liking, and rank by all attributes except liking."""
    template = STUDY_TEMPLATES[TEMPLATE]
    liking = np.array([profile.liking for profile in PRODUCT_PROFILES.values()])
    attributes = []
    for preset in template.descriptors:
        true_values = liking if template.directions[preset.name] == "higher" else SCALE_MAXIMUM - liking
        attributes.append(SimulatedAttribute(preset.name, preset.low_anchor, preset.high_anchor, true_values.tolist()))
    panel = simulate_panel(builder, "Floss tasting (simulated)", list(PRODUCT_PROFILES), attributes)
    criteria = [
        CriterionSettings(key=f"panel:{descriptor.pk}", direction=template.directions[descriptor.name])
        for descriptor in panel.descriptors.exclude(name="Liking")
    ]
    builder.create_ranking("By the panel", criteria)


def _create_image_ranking(builder: DemoBuilder, knot_label_id: int) -> None:
    criteria = [
        CriterionSettings(key="measurement:porosity_pct", direction="higher"),
        CriterionSettings(key="measurement:mean_pore_area_mm2", direction="lower"),
        CriterionSettings(key=f"regions:{knot_label_id}:count", direction="lower"),
        CriterionSettings(key=f"regions:{knot_label_id}:area_mm2", direction="lower"),
    ]
    builder.create_ranking("By the photos", criteria)
