"""Adds one record of every kind to a study, so that every route has something to show."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.factories import create_noise_png
from webapp.panels.models import Panel, Serving
from webapp.panels.services.design import save_draft
from webapp.panels.services.lifecycle import close_panel, open_panel
from webapp.quality.models import Flag
from webapp.registry.models import RegionPrediction
from webapp.scoring.services.rounds import close_round, open_round
from webapp.studies.listings import RECORD_LISTINGS

TRIANGLE_ANNOTATION = json.dumps({"shapes": [{"label": "fat", "points": [[0, 0], [9, 0], [9, 9]]}]})


def add_annotation_records(study_client):
    study = study_client.study
    study_client.import_files({"Brand A/lot0.json": TRIANGLE_ANNOTATION})
    export_job = study_client.call_api("post", "exports/", {"format": "coco"})
    study_client.run_job_to_completion(export_job)
    return {
        "annotations": study.images.first().annotations.get().pk,
        "labels": study.labels.first().pk,
        "exports": export_job["id"],
    }


def add_scoring_records(study_client, attribute):
    study = study_client.study
    attribute.minimum = 0
    attribute.maximum = 10
    reference = attribute.references.create(image=study.images.last(), value=9)
    raters = [study_client.owner, study_client.users["expert"]]
    scoring_round = open_round(study, study_client.owner, attribute, raters)
    close_round(scoring_round, study_client.owner)
    return {"rounds": scoring_round.pk, "references": reference.pk}


def add_panel_records(study_client):
    study = study_client.study
    owner = study_client.owner
    panel = save_draft(Panel(study=study, name="Tasting"), owner, ["Brand A", "Brand B"], ["One", "Two"])
    descriptor = panel.descriptors.create(name="Salt")
    open_panel(panel, owner)
    for serving in Serving.objects.all():
        serving.responses.create(descriptor=descriptor, value=serving.pk % 7)
    close_panel(panel, owner)
    study_client.post_form("panel-upload", file=SimpleUploadedFile("p.csv", b"assessor,product,x\n1,2,3"))
    criteria = [{"key": f"panel:{descriptor.pk}", "direction": "lower"}]
    ranking = study_client.call_api("post", "rankings/", {"name": "r", "criteria": criteria})
    return {
        "panels": panel.pk,
        "results": descriptor.pk,
        "assessors": study.assessors.first().pk,
        "panel-sheets": study.uploads.get(for_panel=True).pk,
        "rankings": ranking["id"],
    }


def add_quality_records(study, attribute):
    return {
        "findings": RegionPrediction.objects.create(image=study.images.last(), regions="[]").pk,
        "flags": Flag.objects.create(image=study.images.last(), reason="blurred").pk,
        "limits": study.limits.create(key=f"attribute:{attribute.pk}", low=2).pk,
    }


def populate_study(trained_study_client):
    """Return a record's id for each path segment that precedes an id in a route."""
    study = trained_study_client.study
    marbling = study.attributes.get(name="marbling")
    trained_study_client.import_files({"t.csv": "sample,brix\nlot1,4"})
    trained_study_client.post_form("members", roles=["expert"])
    trained_study_client.run_job_to_completion(trained_study_client.call_api("post", "measurements/", {}))
    record_ids = add_annotation_records(trained_study_client)
    record_ids |= add_scoring_records(trained_study_client, marbling)
    record_ids |= add_panel_records(trained_study_client)
    record_ids |= add_quality_records(study, marbling)
    record_ids |= {
        kind: listing.model.objects.filter(study=study).first().pk for kind, listing in RECORD_LISTINGS.items()
    }
    record_ids |= dict.fromkeys(["add", "imports"], trained_study_client.upload_files({"a.png": create_noise_png(0)}))
    record_ids |= dict.fromkeys(["history", "changes"], study.changes.first().pk)
    record_ids |= dict.fromkeys(["jobs", "check"], study.jobs.last().pk)
    return record_ids | {
        "members": trained_study_client.users["manager"].pk,
        "invitations": study.invitations.get().pk,
        "models": trained_study_client.version.model_id,
        "versions": trained_study_client.version.pk,
    }
