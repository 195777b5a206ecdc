"""The migration that replaced the packed strings `Finding.source` and `Estimate.part` with fields."""

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from webapp.annotation.models import Annotation, Region
from webapp.registry.models import Estimate, PredictionSource, RegionPrediction


def migrate_database(targets=None):
    """Migrate to `targets`, or to the latest migrations."""
    executor = MigrationExecutor(connection)
    executor.migrate(targets or executor.loader.graph.leaf_nodes())


def read_column(table, column):
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {column} FROM {table} ORDER BY id")
        return [value for (value,) in cursor.fetchall()]


def read_result_rows():
    return [list(model.objects.order_by("pk").values()) for model in (RegionPrediction, Estimate)]


def test_migration_converts_each_packed_string_in_both_directions(trained_study_client):
    client = trained_study_client
    version = client.version
    image = client.study.images.first()
    annotation = Annotation.objects.get(pk=client.call_api("post", "annotations/", {"image": image.pk})["id"])

    def create_prediction(source, **fields):
        return RegionPrediction.objects.create(image=image, source=source, regions="[]", **fields)

    parent = create_prediction(PredictionSource.SEGMENTATION, version=version)
    create_prediction(PredictionSource.EVALUATION, version=version)
    create_prediction(PredictionSource.TISSUE_THRESHOLD, tissue_settings={})
    create_prediction(PredictionSource.TISSUE_THRESHOLD, tissue_settings={"walls": "bright", "blur_px": 1.5})
    create_prediction(PredictionSource.CLASSIFIED_PREDICTION, version=version, parent=parent)
    for revision in (3, 4):
        create_prediction(
            PredictionSource.CLASSIFIED_ANNOTATION, version=version, annotation=annotation, annotation_revision=revision
        )
    label_id = client.call_api("post", "labels/", {"name": "knot"})["id"]
    edit = {"uid": "drawn", "label": label_id, "outline": [[[[0, 0], [20, 0], [20, 20], [0, 20]]]]}
    client.call_api("post", f"annotations/{annotation.pk}/save/", {"base": 0, "edits": [edit]})
    region = Region.objects.get()
    estimate_ids = list(Estimate.objects.order_by("pk").values_list("pk", flat=True))
    Estimate.objects.filter(pk=estimate_ids[0]).update(region_prediction=parent, region_index=12, label="knot")
    Estimate.objects.filter(pk=estimate_ids[1]).update(region=region, label="knot")
    Estimate.objects.filter(pk=estimate_ids[2]).update(label="found 1 2")  # A label is never parsed.
    expected_rows = read_result_rows()

    try:
        migrate_database([("registry", "0003_results_of_record")])
        sources = read_column("registry_finding", "source")
        parts = read_column("registry_estimate", "part")
    finally:
        migrate_database()
    assert sources == [
        "",
        "evaluation",
        "{}",
        '{"blur_px": 1.5, "walls": "bright"}',
        f"finding {parent.pk}",
        f"outlines {annotation.pk} 3",
        f"outlines {annotation.pk} 4",
    ]
    assert parts == [f"found {parent.pk} 12", str(region.pk), "found 1 2"] + [""] * 13
    assert read_result_rows() == expected_rows
