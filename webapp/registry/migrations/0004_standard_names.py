"""Rename the registry's tables and columns, and split `Finding.source` and `Estimate.part` into fields."""

import json

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def get_manager(apps: Apps, model_name: str) -> models.Manager:
    """Return the manager of the historical model, which has both the old and the new fields."""
    return apps.get_model("registry", model_name).objects


def unpack_strings(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Move what `RegionPrediction.source` and `Estimate.part` encoded as text into the new fields."""
    predictions = get_manager(apps, "RegionPrediction")
    predictions.filter(source="").update(source="segmentation")
    predictions.filter(source__startswith="finding ").update(source="classified_prediction")
    for source in set(predictions.filter(source__startswith="{").values_list("source", flat=True)):
        predictions.filter(source=source).update(source="tissue_threshold", tissue_settings=json.loads(source))
    for pk, source in list(predictions.filter(source__startswith="outlines ").values_list("pk", "source")):
        _, annotation_id, revision = source.split()
        predictions.filter(pk=pk).update(
            source="classified_annotation", annotation_id=int(annotation_id), annotation_revision=int(revision)
        )

    estimates = get_manager(apps, "Estimate")
    for pk, part in list(estimates.filter(region_prediction__isnull=False).values_list("pk", "part")):
        estimates.filter(pk=pk).update(region_index=int(part.split()[-1]))
    # PostgreSQL refuses to alter a table that has deferred constraint checks pending.
    schema_editor.connection.check_constraints()


def pack_strings(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Reverse `unpack_strings`."""
    predictions = get_manager(apps, "RegionPrediction")
    for prediction in list(predictions.defer("regions")):
        packed_sources = {
            "segmentation": "",
            "evaluation": "evaluation",
            "tissue_threshold": json.dumps(prediction.tissue_settings, sort_keys=True),
            "classified_prediction": f"finding {prediction.parent_id}",
            "classified_annotation": f"outlines {prediction.annotation_id} {prediction.annotation_revision}",
        }
        predictions.filter(pk=prediction.pk).update(source=packed_sources[prediction.source])

    estimates = get_manager(apps, "Estimate")
    for estimate in list(estimates.all()):
        if estimate.region_prediction_id:
            part = f"found {estimate.region_prediction_id} {estimate.region_index}"
        else:
            part = str(estimate.region_id or estimate.label)
        estimates.filter(pk=estimate.pk).update(part=part)
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0002_initial"),
        ("measurements", "0002_regions_and_quality"),
        ("registry", "0003_results_of_record"),
    ]

    operations = [
        migrations.RemoveConstraint("finding", "one_finding_per_version"),
        migrations.RemoveConstraint("finding", "one_finding_counts"),
        migrations.RemoveConstraint("estimate", "one_estimate_per_version"),
        migrations.RenameModel("Finding", "RegionPrediction"),
        migrations.RenameField("regionprediction", "counts", "is_current"),
        migrations.RenameField("regionprediction", "doubt", "uncertainty"),
        migrations.RenameField("regionprediction", "unfamiliar", "is_out_of_distribution"),
        migrations.RenameField("regionprediction", "flaw", "image_quality_issue"),
        migrations.RenameField("regionprediction", "basis", "training_overlap"),
        migrations.RenameField("estimate", "counts", "is_current"),
        migrations.RenameField("estimate", "unfamiliar", "is_out_of_distribution"),
        migrations.RenameField("estimate", "flaw", "image_quality_issue"),
        migrations.RenameField("estimate", "basis", "training_overlap"),
        migrations.RenameField("estimate", "finding", "region_prediction"),
        migrations.RenameField("modelversion", "imported", "is_imported"),
        migrations.RenameField("promotion", "at", "created_at"),
        migrations.RenameField("promotion", "rollback", "is_rollback"),
        migrations.RenameField("chunk", "holder", "claimed_by_job_id"),
        migrations.RenameField("chunk", "images", "image_ids"),
        migrations.AlterField(
            "regionprediction",
            "image",
            models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="region_predictions", to="studies.image"
            ),
        ),
        migrations.AlterField(
            "regionprediction",
            "version",
            models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="region_predictions",
                to="registry.modelversion",
            ),
        ),
        migrations.AddField(
            "regionprediction",
            "annotation",
            models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="annotation.annotation"
            ),
        ),
        migrations.AddField("regionprediction", "annotation_revision", models.PositiveIntegerField(null=True)),
        migrations.AddField("regionprediction", "tissue_settings", models.JSONField(null=True)),
        migrations.AddField("estimate", "region_index", models.PositiveIntegerField(null=True)),
        migrations.RunPython(unpack_strings, pack_strings),
        migrations.RemoveField("estimate", "part"),
        migrations.AlterField(
            "regionprediction",
            "source",
            models.CharField(
                choices=[
                    ("segmentation", "Segmentation"),
                    ("evaluation", "Evaluation"),
                    ("tissue_threshold", "Tissue Threshold"),
                    ("classified_prediction", "Classified Prediction"),
                    ("classified_annotation", "Classified Annotation"),
                ],
                default="segmentation",
                max_length=30,
            ),
        ),
        migrations.AddConstraint(
            "regionprediction",
            models.UniqueConstraint(
                "version",
                "image",
                "source",
                condition=models.Q(annotation=None, parent=None),
                name="one_prediction_per_image",
            ),
        ),
        migrations.AddConstraint(
            "regionprediction", models.UniqueConstraint("version", "image", "parent", name="one_prediction_per_parent")
        ),
        migrations.AddConstraint(
            "regionprediction",
            models.UniqueConstraint("version", "annotation", "annotation_revision", name="one_prediction_per_revision"),
        ),
        migrations.AddConstraint(
            "regionprediction",
            models.UniqueConstraint("image", condition=models.Q(is_current=True), name="one_current_prediction"),
        ),
        migrations.AddConstraint(
            "estimate", models.UniqueConstraint("version", "image", "region", name="one_estimate_per_region")
        ),
        migrations.AddConstraint(
            "estimate",
            models.UniqueConstraint(
                "version",
                "region_prediction",
                "region_index",
                condition=models.Q(region_prediction__isnull=False),
                name="one_estimate_per_predicted_region",
            ),
        ),
        migrations.AddConstraint(
            "estimate",
            models.UniqueConstraint(
                "version",
                "image",
                "label",
                condition=models.Q(region=None, region_prediction=None),
                name="one_estimate_per_image_label",
            ),
        ),
    ]
