"""Panels for the tests of panels and rankings."""

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from webapp.panels.models import Panel
from webapp.panels.services.design import save_draft
from webapp.panels.services.lifecycle import open_panel
from webapp.panels.test_types.registry import get_test_type

PRODUCT_NAMES = ["Secret A", "Secret B", "Secret C", "Secret D"]
"""They share a word with the panel's name, so that one search shows whether a page breaks the blinding."""


def create_open_panel(study_client, product_count=4, assessor_count=4, **panel_fields):
    """Open a panel whose first assessor is the study's `assessor` member. A rated panel has one attribute."""
    assessor_names = [
        study_client.users["assessor"].username,
        *(f"Guest {number}" for number in range(1, assessor_count)),
    ]
    panel = Panel(study=study_client.study, name="Secret trial", **panel_fields)
    save_draft(panel, study_client.owner, PRODUCT_NAMES[:product_count], assessor_names)
    if not get_test_type(panel).is_forced_choice:
        panel.descriptors.create(name="Salt")
    open_panel(panel, study_client.owner)
    return panel


def post_answer(assignment, **body):
    """Answer as the assessor's device does: without a session or a CSRF token."""
    return Client(enforce_csrf_checks=True).post(f"{assignment.link}answer/", body, "application/json")


def create_panel_sheet():
    """6 assessors × 4 products × 2 replicates. Crisp and Liking increase with the product, and Salt is constant."""
    noise = np.random.default_rng(0).normal(0, 0.4, (6, 4, 2, 3))
    lines = ["Judge,Product,Rep,Crisp,Salt,Liking"]
    for assessor, product, replicate in np.ndindex(noise.shape[:3]):
        true_value = 2 * (product + 1)
        crisp, salt, liking = noise[assessor, product, replicate] + [true_value, 5, true_value]
        lines.append(f"J{assessor},{PRODUCT_NAMES[product]},{replicate},{crisp},{salt},{liking}")
    return SimpleUploadedFile("lab.csv", "\n".join(lines).encode())


def import_panel(study_client):
    """Import `create_panel_sheet()` through the API."""
    response = study_client.client.post(study_client.get_url("api-panels-list"), {"file": create_panel_sheet()})
    return study_client.study.panels.get(pk=response.json()["id"])
