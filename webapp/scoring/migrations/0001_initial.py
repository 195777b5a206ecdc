import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import webapp.studies.models.validators


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("annotation", "0002_initial"),
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ReferencePicture",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("value", models.FloatField(validators=[webapp.studies.models.validators.validate_finite])),
                (
                    "attribute",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="references", to="studies.attribute"
                    ),
                ),
                ("image", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="studies.image")),
            ],
            options={"ordering": ["value"]},
        ),
        migrations.CreateModel(
            name="Round",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=60)),
                ("of_regions", models.BooleanField(default=False)),
                ("consensus", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "attribute",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="rounds", to="studies.attribute"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rounds", to="studies.study"
                    ),
                ),
            ],
            options={"ordering": ["-pk"]},
        ),
        migrations.CreateModel(
            name="Presentation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("orientation", models.PositiveSmallIntegerField()),
                ("value", models.FloatField(null=True)),
                ("answered_at", models.DateTimeField(null=True)),
                ("image", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="studies.image")),
                (
                    "region",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="annotation.region"),
                ),
                ("user", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="presentations", to="scoring.round"
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("round"), models.F("user"), models.F("position"), name="one_picture_per_position"
                    )
                ],
            },
        ),
    ]
