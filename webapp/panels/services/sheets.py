"""Import of a panel from a sheet of scores."""

import hashlib
import json

import numpy as np
from django.db import transaction

from foodqc import limits
from foodqc.sensory.scores import PanelScores
from webapp.accounts.models import User
from webapp.panels.models import Descriptor, Panel, Response, Serving
from webapp.panels.services.assessors import assign_assessors
from webapp.panels.services.history import log_panel_change
from webapp.studies.models import Study
from webapp.studies.services.resolver import RecordResolver


def _compute_digest(scores: PanelScores) -> str:
    """Hash `scores`. Stored panels are matched by this digest, so the serialization must not change."""
    factors = [
        [factor.names, factor.indices.tolist()] for factor in (scores.assessors, scores.products, scores.replicates)
    ]
    content = json.dumps([factors, scores.attributes, scores.values.tolist()])
    return hashlib.sha256(content.encode()).hexdigest()


@transaction.atomic
def import_scores(study: Study, user: User, name: str, scores: PanelScores) -> Panel:
    """Store `scores` as a closed panel. If the same scores were imported before, return that panel instead."""
    digest = _compute_digest(scores)
    if existing_panel := study.panels.filter(import_digest=digest).first():
        return existing_panel
    resolver = RecordResolver(study, user)
    panel = study.panels.create(name=name[: limits.NAME_LENGTH], import_digest=digest, state=Panel.State.CLOSED)
    assignments = assign_assessors(panel, scores.assessors.names)
    products = [resolver.resolve_product(product_name) for product_name in scores.products.names]
    panel.products.set(products)
    descriptors = Descriptor.objects.bulk_create(
        Descriptor(panel=panel, name=attribute[: limits.NAME_LENGTH], minimum=None, maximum=None)
        for attribute in scores.attributes
    )
    rows = zip(scores.assessors.indices, scores.products.indices, scores.replicates.labels, strict=True)
    servings = [
        Serving(assignment=assignments[assessor_index], product=products[product_index], replicate=replicate)
        for assessor_index, product_index, replicate in rows
    ]
    Serving.objects.bulk_create(servings, batch_size=1000)
    responses = (
        Response(
            serving_id=servings[row_index].pk,
            descriptor_id=descriptors[column_index].pk,
            value=scores.values[row_index, column_index],
            entered_by_id=user.pk,
        )
        for row_index, column_index in np.argwhere(~np.isnan(scores.values))
    )
    Response.objects.bulk_create(responses, batch_size=2000)
    log_panel_change(panel, user, "imported", f"Imported the panel “{panel}”")
    return panel
