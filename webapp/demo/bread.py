"""The bread crumb demo: pore measurements, sensory panels and rankings."""

from functools import partial
from typing import NamedTuple

import numpy as np
from django.db import transaction

from foodqc.ranking.schemas import CriterionSettings
from foodqc.synthetic.crumb import generate_crumb
from webapp.demo.builder import DemoBuilder, ImageRenderer
from webapp.demo.tasting import SimulatedAttribute, simulate_panel
from webapp.panels.models import Panel
from webapp.panels.services.design import save_draft
from webapp.panels.services.lifecycle import open_panel


class CrumbProfile(NamedTuple):
    porosity_pct: float
    pore_radius_px: float


NAME = "Demo: bread crumb"
TEMPLATE = "crumb"
DESCRIPTION = (
    "Crumb from four bread recipes. Pores are measured in every photo, a simulated panel has tasted them, "
    "and both rank the recipes."
)
PRODUCT_PROFILES = {
    "Ciabatta": CrumbProfile(37, 9),
    "Sourdough": CrumbProfile(30, 6.5),
    "Wholemeal": CrumbProfile(21, 4.2),
    "Sandwich loaf": CrumbProfile(22, 3.4),
}
SENSORY_ATTRIBUTES = [
    SimulatedAttribute("Openness", "dense", "open", [8.2, 6.4, 3.4, 2.6]),
    SimulatedAttribute("Springiness", "limp", "springy", [6.6, 7.2, 4.1, 5.4]),
    SimulatedAttribute("Dryness", "moist", "dry", [4.4, 3.6, 6.3, 4.0]),
    SimulatedAttribute("Sourness", "none", "strong", [2.4, 7.1, 3.0, 1.6]),
    SimulatedAttribute("Saltiness", "none", "strong", [4.6, 4.7, 4.5, 4.6]),
    SimulatedAttribute("Liking", "dislike", "like", [7.4, 7.2, 4.9, 5.3]),
]


def populate_study(builder: DemoBuilder) -> None:
    """Add six measured loaves of each recipe, a closed panel, two open panels and two rankings."""
    rng = np.random.default_rng(2)
    renderers: dict[str, ImageRenderer] = {}
    for product, profile in PRODUCT_PROFILES.items():
        for loaf_number in range(1, 7):
            seed = len(renderers)
            porosity_pct = rng.normal(profile.porosity_pct, 2)
            radius_px = profile.pore_radius_px * rng.lognormal(0, 0.08)
            renderers[f"{product}/Loaf {loaf_number}.jpg"] = partial(_render_crumb, seed, porosity_pct, radius_px)
    builder.render_images(renderers)
    builder.import_files(px_per_mm=10)
    builder.measure_pores()
    if not builder.study.panels.exists():
        with transaction.atomic():
            _create_rankings(builder)
            _create_open_panels(builder)


def _render_crumb(seed: int, porosity_pct: float, pore_radius_px: float) -> np.ndarray:
    return generate_crumb(seed, porosity_pct=porosity_pct, pore_radius_px=pore_radius_px).rgb


def _create_rankings(builder: DemoBuilder) -> None:
    panel = simulate_panel(builder, "Autumn tasting (simulated)", list(PRODUCT_PROFILES), SENSORY_ATTRIBUTES)
    metric_keys = {descriptor.name: f"panel:{descriptor.pk}" for descriptor in panel.descriptors.all()}
    panel_criteria = [
        CriterionSettings(key=metric_keys["Openness"], direction="higher", weight=2),
        CriterionSettings(key=metric_keys["Springiness"], direction="higher"),
        CriterionSettings(key=metric_keys["Dryness"], direction="lower"),
    ]
    image_criteria = [
        CriterionSettings(key="measurement:porosity_pct", direction="higher", weight=2),
        CriterionSettings(key="measurement:mean_pore_area_mm2", direction="higher"),
    ]
    builder.create_ranking("By the panel", panel_criteria)
    builder.create_ranking("By the photos", image_criteria)


def _create_open_panels(builder: DemoBuilder) -> None:
    product_names = list(PRODUCT_PROFILES)
    for name, kind, served_product_names in (
        ("Today's tasting", "profile", product_names),
        ("New flour", "triangle", product_names[:2]),
    ):
        panel = Panel(study=builder.study, name=name, kind=kind, replicates=1)
        save_draft(panel, builder.leader, served_product_names, ["demo-assessor", "Guest 1", "Guest 2"])
        open_panel(panel, builder.leader)
