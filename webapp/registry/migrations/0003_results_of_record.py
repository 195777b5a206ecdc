from typing import Any

from django.db import migrations

SUFFIXES = {"coco": ".json", "csv": ".csv"}


def upgrade(apps: Any, schema_editor: Any) -> None:
    """Gives what FoodQC 0.1 stored the parts that are now expected."""
    Job, Study, Model = (apps.get_model(name) for name in ("jobs.Job", "studies.Study", "registry.Model"))
    for model in Model.objects.all():
        in_use = model.versions.filter(aliases__name="production").first() or model.versions.order_by("-number").first()
        in_use.estimates.exclude(basis="held_out").update(counts=True)
    for job in Job.objects.filter(kind__in=["train", "predict", "export"]).select_related("study"):
        if job.kind == "train":
            job.params["task"] = "regress"
        elif job.kind == "predict":
            job.params["versions"] = [job.params.pop("version")]
        elif job.result:
            kind = job.params["format"]
            job.result["filename"] = f"{job.study.slug}-{kind}{SUFFIXES.get(kind, '.zip')}"
        job.save()
    for study in Study.objects.filter(images__annotations__chosen=True).distinct():
        Job.objects.create(study=study, kind="tally", title="Measure the outlined regions")


class Migration(migrations.Migration):
    dependencies = [
        ("registry", "0002_regions_and_quality"),
        ("jobs", "0002_regions_and_quality"),
        ("studies", "0002_regions_and_quality"),
        ("measurements", "0002_regions_and_quality"),
    ]
    operations = [migrations.RunPython(upgrade)]
