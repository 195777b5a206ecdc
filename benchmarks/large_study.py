"""`python -m benchmarks.large_study IMAGES EXPERTS` enlarges the study `s`, and prints credentials and ids as JSON.

Each added image has ten regions, ten scores and an estimate, and no file.
"""

import json
import sys

import django

django.setup()

from django.db import connection, transaction  # noqa: E402
from django.test import Client  # noqa: E402

from webapp.accounts.models import User  # noqa: E402
from webapp.accounts.services import create_token  # noqa: E402
from webapp.annotation.models import Annotation, Region  # noqa: E402
from webapp.annotation.services.workflow import get_or_create_annotation  # noqa: E402
from webapp.measurements.models import RegionStatistics  # noqa: E402
from webapp.registry.models import Estimate  # noqa: E402
from webapp.scoring.services.rounds import open_round  # noqa: E402
from webapp.studies.models import Image, Product, Rater, Sample, Score, Study  # noqa: E402

FIRST_ID = 10_000


def insert_copies(model, count, **expressions):
    """Insert `count` copies of the first row of `model`. `expressions` are SQL by column, in terms of the index `n`."""
    quote_name = connection.ops.quote_name
    expressions = {"id": f"{FIRST_ID} + n"} | expressions
    columns = [field.column for field in model._meta.concrete_fields]
    values = [expressions.get(column, f"original.{quote_name(column)}") for column in columns]
    table = model._meta.db_table
    connection.cursor().execute(
        f"INSERT INTO {table} ({', '.join(map(quote_name, columns))}) "
        f"WITH RECURSIVE indices(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM indices WHERE n < {count - 1}) "
        f"SELECT {', '.join(values)} FROM indices, {table} original WHERE original.id = {model.objects.first().pk}"
    )


@transaction.atomic
def enlarge_study(image_count):
    one_per_image = f"{FIRST_ID} + n"
    ten_per_image = f"{FIRST_ID} + n / 10"
    unique_text = "'x' || n"
    names = {"name": unique_text, "key": unique_text}
    score_value = "1 + n / 50 % 20 * 0.3 + n % 997 * 0.002"
    insert_copies(Product, 20, **names)
    insert_copies(Rater, 10, **names)
    insert_copies(Sample, image_count // 5, **names, product_id=f"{FIRST_ID} + n % 20")
    insert_copies(Image, image_count, path="'x/' || n || '.jpg'", sha256=unique_text, sample_id=f"{FIRST_ID} + n / 5")
    insert_copies(Annotation, image_count, image_id=one_per_image)
    insert_copies(Region, 10 * image_count, annotation_id=ten_per_image, uid=unique_text)
    insert_copies(Score, 10 * image_count, image_id=ten_per_image, rater_id=f"{FIRST_ID} + n % 10", value=score_value)
    insert_copies(RegionStatistics, image_count, image_id=one_per_image)
    insert_copies(
        Estimate,
        image_count,
        image_id=one_per_image,
        training_overlap="'new'",
        is_current="true",
        value="1 + n % 97 * 0.08",
    )


def main(image_count, expert_count):
    study = Study.objects.get()
    owner = User.objects.get()
    marbling = study.attributes.get()
    marbling.minimum = 0
    marbling.maximum = 20
    marbling.save()
    experts = [User.objects.create(username=f"expert-{index}") for index in range(expert_count)]
    for expert in experts:
        study.memberships.create(user=expert, role="expert")
    scoring_round = open_round(study, owner, marbling, experts)
    expert_credentials = [
        {"token": create_token(expert, "load"), "annotation_id": get_or_create_annotation(study, image, expert).pk}
        for expert, image in zip(experts, study.images.all(), strict=False)
    ]
    enlarge_study(image_count)
    metric_key = f"attribute:{marbling.pk}"
    study.limits.create(key=metric_key, low=2.5)
    study.rankings.create(name="r", criteria=[{"key": metric_key, "direction": "higher", "target": None, "weight": 1}])
    connection.cursor().execute("ANALYZE")
    client = Client()
    client.force_login(owner)
    session_key = client.cookies["foodqc_session"].value
    print(json.dumps({"session_key": session_key, "experts": expert_credentials, "round_id": scoring_round.pk}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
