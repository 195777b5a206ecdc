"""A simulated descriptive panel for the demo studies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from webapp.demo.builder import DemoBuilder
from webapp.panels.models import Descriptor, Panel, Response
from webapp.panels.services.design import save_draft
from webapp.panels.services.lifecycle import close_panel, open_panel

ASSESSOR_COUNT = 8
SCALE_MAXIMUM = 10


@dataclass(frozen=True)
class SimulatedAttribute:
    """A sensory attribute on a line scale from 0 to 10."""

    name: str
    low_anchor: str
    high_anchor: str
    true_values: Sequence[float]
    """One value for each product."""


def simulate_panel(
    builder: DemoBuilder, name: str, product_names: Sequence[str], attributes: Sequence[SimulatedAttribute]
) -> Panel:
    """Create a closed panel with 3 replicates. Its last assessor is noisier, and reverses the first attribute."""
    panel = Panel(study=builder.study, name=name, replicates=3)
    assessor_names = [f"Simulated assessor {number}" for number in range(1, ASSESSOR_COUNT + 1)]
    save_draft(panel, builder.leader, product_names, assessor_names)
    panel.descriptors.all().delete()
    descriptors = [
        panel.descriptors.create(
            position=position, name=attribute.name, low_anchor=attribute.low_anchor, high_anchor=attribute.high_anchor
        )
        for position, attribute in enumerate(attributes, start=1)
    ]
    open_panel(panel, builder.leader)
    true_values = np.array([attribute.true_values for attribute in attributes])
    Response.objects.bulk_create(_simulate_responses(panel, descriptors, product_names, true_values))
    panel.open_session = panel.session_count
    panel.save()
    close_panel(panel, builder.leader)
    return panel


def _simulate_responses(
    panel: Panel, descriptors: Sequence[Descriptor], product_names: Sequence[str], true_values: np.ndarray
) -> list[Response]:
    """Return unsaved responses for every serving. `true_values` has shape (descriptors, products)."""
    rng = np.random.default_rng(3)
    responses = []
    for number, assignment in enumerate(panel.assignments.all(), start=1):
        is_unreliable = number == ASSESSOR_COUNT
        noise_sd = 1.3 if is_unreliable else 0.6
        assessor_bias = rng.normal(0, 0.6)
        perceived_values = true_values + assessor_bias + rng.normal(0, 0.4, true_values.shape)
        if is_unreliable:
            perceived_values[0] = SCALE_MAXIMUM - perceived_values[0]
        for serving in assignment.servings.select_related("product").order_by("replicate", "product"):
            product_index = product_names.index(serving.product.name)
            values = rng.normal(perceived_values[:, product_index], noise_sd).clip(0, SCALE_MAXIMUM).round(1)
            responses += [
                Response(serving=serving, descriptor=descriptor, value=value)
                for descriptor, value in zip(descriptors, values, strict=True)
            ]
    return responses
