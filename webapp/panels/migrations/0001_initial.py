import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import webapp.studies.models.validators


class Migration(migrations.Migration):
    initial = True

    dependencies = [("studies", "0001_initial"), migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        migrations.CreateModel(
            name="Assessor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("key", models.TextField()),
                ("notes", models.TextField(blank=True, max_length=10000, verbose_name="screening and training")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="assessors", to="studies.study"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={"ordering": ["pk"]},
        ),
        migrations.CreateModel(
            name="Panel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(help_text="Assessors do not see it.", max_length=200)),
                (
                    "kind",
                    models.CharField(
                        choices=[("profile", "Score attributes"), ("triangle", "Triangle test of two products")],
                        default="profile",
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("draft", "Being designed"), ("open", "Open"), ("closed", "Closed")],
                        default="draft",
                        max_length=10,
                    ),
                ),
                (
                    "replicates",
                    models.PositiveSmallIntegerField(
                        default=2,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10),
                        ],
                    ),
                ),
                (
                    "sittings",
                    models.PositiveSmallIntegerField(
                        default=1,
                        help_text="More than one when there are too many products for one tasting.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="sessions per replicate",
                    ),
                ),
                ("open_session", models.PositiveSmallIntegerField(default=1)),
                ("origin", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("products", models.ManyToManyField(related_name="panels", to="studies.product")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="panels", to="studies.study"
                    ),
                ),
            ],
            options={"ordering": ["-pk"]},
        ),
        migrations.CreateModel(
            name="Descriptor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveSmallIntegerField(default=0, verbose_name="order")),
                ("name", models.CharField(max_length=200)),
                ("definition", models.CharField(blank=True, max_length=1000, verbose_name="definition and references")),
                ("low_anchor", models.CharField(blank=True, max_length=100)),
                ("high_anchor", models.CharField(blank=True, max_length=100)),
                (
                    "scale",
                    models.CharField(
                        choices=[("line", "10 cm line"), ("category", "Categories")], default="line", max_length=10
                    ),
                ),
                (
                    "minimum",
                    models.FloatField(
                        default=0,
                        null=True,
                        validators=[webapp.studies.models.validators.validate_finite],
                        verbose_name="from",
                    ),
                ),
                (
                    "maximum",
                    models.FloatField(
                        default=10,
                        null=True,
                        validators=[webapp.studies.models.validators.validate_finite],
                        verbose_name="to",
                    ),
                ),
                (
                    "panel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="descriptors", to="panels.panel"
                    ),
                ),
            ],
            options={"ordering": ["position", "pk"]},
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("link_expires_at", models.DateTimeField(null=True)),
                ("link_salt", models.CharField(blank=True, max_length=32)),
                (
                    "assessor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="seats", to="panels.assessor"
                    ),
                ),
                (
                    "panel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="seats", to="panels.panel"
                    ),
                ),
            ],
            options={"ordering": ["pk"]},
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.CharField(max_length=500)),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "descriptor",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="panels.descriptor"),
                ),
                (
                    "product",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="studies.product"),
                ),
                ("user", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
                (
                    "panel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="exclusions", to="panels.panel"
                    ),
                ),
                ("seat", models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="panels.seat")),
            ],
        ),
        migrations.CreateModel(
            name="Serving",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("replicate", models.CharField(max_length=210)),
                ("session", models.PositiveSmallIntegerField(null=True)),
                ("position", models.PositiveSmallIntegerField(null=True)),
                ("code", models.CharField(blank=True, max_length=3)),
                ("picked", models.BooleanField(null=True)),
                ("typed", models.BooleanField(default=False)),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="servings", to="studies.product"
                    ),
                ),
                (
                    "seat",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="servings", to="panels.seat"
                    ),
                ),
            ],
            options={"ordering": ["seat_id", "session", "position", "pk"]},
        ),
        migrations.CreateModel(
            name="Response",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("value", models.FloatField(null=True)),
                ("at", models.DateTimeField(auto_now=True)),
                (
                    "descriptor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="responses", to="panels.descriptor"
                    ),
                ),
                (
                    "entered_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "serving",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="responses", to="panels.serving"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="assessor",
            constraint=models.UniqueConstraint(models.F("study"), models.F("key"), name="one_assessor_per_name"),
        ),
        migrations.AddConstraint(
            model_name="seat",
            constraint=models.UniqueConstraint(models.F("panel"), models.F("assessor"), name="one_seat_per_assessor"),
        ),
        migrations.AddConstraint(
            model_name="response",
            constraint=models.UniqueConstraint(
                models.F("serving"), models.F("descriptor"), name="one_response_per_question"
            ),
        ),
    ]
