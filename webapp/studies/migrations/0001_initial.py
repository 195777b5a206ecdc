import django.core.serializers.json
import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import webapp.studies.models.validators


class Migration(migrations.Migration):
    initial = True

    dependencies = [("annotation", "0001_initial"), migrations.swappable_dependency(settings.AUTH_USER_MODEL)]

    operations = [
        migrations.CreateModel(
            name="Study",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(allow_unicode=True, max_length=80, unique=True)),
                ("name", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True, max_length=2000)),
                ("template", models.CharField(default="blank", max_length=30)),
                (
                    "px_per_mm",
                    models.FloatField(
                        blank=True,
                        help_text="For a fixed camera. Leave it blank if the distance varies.",
                        null=True,
                        validators=[webapp.studies.models.validators.validate_scale],
                        verbose_name="scale of new photos (px/mm)",
                    ),
                ),
                ("pore_settings", models.JSONField(blank=True, null=True)),
                ("generated", models.BooleanField(default=False)),
                ("made_for_first_owner", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={"ordering": ["name", "pk"]},
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(auto_now_add=True)),
                ("action", models.CharField(max_length=20)),
                ("summary", models.TextField()),
                ("kind", models.CharField(blank=True, max_length=40)),
                ("record_id", models.BigIntegerField(null=True)),
                ("before", models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                ("after", models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                ("undone", models.BooleanField(default=False)),
                (
                    "user",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="changes", to="studies.study"
                    ),
                ),
            ],
            options={"ordering": ["-pk"]},
        ),
        migrations.CreateModel(
            name="Attribute",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(max_length=200)),
                ("key", models.TextField(editable=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("score", "Score of a photo"), ("reading", "Instrument reading of a sample")],
                        default="score",
                        max_length=10,
                    ),
                ),
                ("unit", models.CharField(blank=True, help_text="Such as points, % or °Brix.", max_length=30)),
                (
                    "minimum",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[webapp.studies.models.validators.validate_finite],
                        verbose_name="lowest value",
                    ),
                ),
                (
                    "maximum",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[webapp.studies.models.validators.validate_finite],
                        verbose_name="highest value",
                    ),
                ),
                (
                    "step",
                    models.FloatField(
                        blank=True,
                        help_text="For blind scoring, such as 0.5. Blank allows any value.",
                        null=True,
                        validators=[
                            webapp.studies.models.validators.validate_finite,
                            django.core.validators.MinValueValidator(1e-06),
                        ],
                    ),
                ),
                (
                    "direction",
                    models.CharField(
                        choices=[
                            ("higher", "Higher is better"),
                            ("lower", "Lower is better"),
                            ("target", "Nearer a target is better"),
                        ],
                        default="higher",
                        max_length=10,
                    ),
                ),
                (
                    "target",
                    models.FloatField(
                        blank=True, null=True, validators=[webapp.studies.models.validators.validate_finite]
                    ),
                ),
                ("definition", models.TextField(blank=True, max_length=2000)),
                (
                    "created_by",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "deletion",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.change",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="studies.study",
                    ),
                ),
            ],
            options={"ordering": ["pk"]},
        ),
        migrations.CreateModel(
            name="Product",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(max_length=200)),
                ("key", models.TextField(editable=False)),
                ("description", models.TextField(blank=True, max_length=2000)),
                (
                    "created_by",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "deletion",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.change",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="studies.study",
                    ),
                ),
            ],
            options={"ordering": ["key"]},
        ),
        migrations.CreateModel(
            name="Rater",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=200)),
                ("key", models.TextField()),
                (
                    "user",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="raters", to="studies.study"
                    ),
                ),
            ],
            options={"ordering": ["key"]},
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("name", models.CharField(max_length=200)),
                ("key", models.TextField(editable=False)),
                ("date", models.DateField(blank=True, null=True)),
                ("implicit", models.BooleanField(default=False, editable=False)),
                (
                    "created_by",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "deletion",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.change",
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="samples",
                        to="studies.product",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="studies.study",
                    ),
                ),
            ],
            options={"ordering": ["key", "pk"]},
        ),
        migrations.CreateModel(
            name="Image",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("path", models.CharField(editable=False, max_length=500)),
                ("sha256", models.CharField(editable=False, max_length=64)),
                ("size_bytes", models.BigIntegerField(editable=False)),
                ("width", models.PositiveIntegerField(editable=False)),
                ("height", models.PositiveIntegerField(editable=False)),
                ("white_level", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "px_per_mm",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[webapp.studies.models.validators.validate_scale],
                        verbose_name="scale (px/mm)",
                    ),
                ),
                (
                    "split",
                    models.CharField(
                        blank=True,
                        choices=[("train", "Training"), ("val", "Validation"), ("test", "Test (never trained on)")],
                        max_length=5,
                    ),
                ),
                ("tiled", models.BooleanField(default=False, editable=False)),
                (
                    "created_by",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "deletion",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.change",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="images",
                        to="studies.sample",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="studies.study",
                    ),
                ),
            ],
            options={"ordering": ["path", "pk"]},
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("replicate", models.CharField(default="1", max_length=200)),
                ("value", models.FloatField(validators=[webapp.studies.models.validators.validate_finite])),
                (
                    "attribute",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="readings", to="studies.attribute"
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "deletion",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.change",
                    ),
                ),
                (
                    "sample",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="readings", to="studies.sample"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="studies.study",
                    ),
                ),
            ],
            options={"ordering": ["-pk"]},
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("owner", "Owner"),
                            ("expert", "Expert"),
                            ("leader", "Panel leader"),
                            ("assessor", "Assessor"),
                            ("manager", "Manager"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="memberships", to="studies.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("note", models.CharField(blank=True, max_length=100)),
                ("roles", models.JSONField()),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="invitations", to="studies.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImagePath",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.CharField(max_length=500)),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="other_paths", to="studies.image"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(models.F("image"), models.F("path"), name="one_row_per_path")]
            },
        ),
        migrations.CreateModel(
            name="Score",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("round", models.CharField(blank=True, help_text="Only when you score a photo again.", max_length=200)),
                ("value", models.FloatField(validators=[webapp.studies.models.validators.validate_finite])),
                (
                    "attribute",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="scores", to="studies.attribute"
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "deletion",
                    models.ForeignKey(
                        db_index=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="studies.change",
                    ),
                ),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="scores", to="studies.image"
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scores",
                        to="studies.rater",
                    ),
                ),
                (
                    "region",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="scores",
                        to="annotation.region",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="studies.study",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("image"),
                        models.F("attribute"),
                        models.F("rater"),
                        models.F("round"),
                        condition=models.Q(("deletion", None), ("region", None)),
                        name="one_score_per_round",
                    ),
                    models.UniqueConstraint(
                        models.F("region"),
                        models.F("attribute"),
                        models.F("rater"),
                        models.F("round"),
                        condition=models.Q(("deletion", None)),
                        name="one_region_score_per_round",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="sample",
            constraint=models.UniqueConstraint(
                models.F("study"),
                models.F("key"),
                models.F("product"),
                condition=models.Q(("deletion", None)),
                name="one_sample_per_name",
            ),
        ),
        migrations.AddConstraint(
            model_name="reading",
            constraint=models.UniqueConstraint(
                models.F("sample"),
                models.F("attribute"),
                models.F("replicate"),
                condition=models.Q(("deletion", None)),
                name="one_reading_per_replicate",
            ),
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.UniqueConstraint(models.F("study"), models.F("key"), name="one_rater_per_name"),
        ),
        migrations.AddConstraint(
            model_name="product",
            constraint=models.UniqueConstraint(
                models.F("study"), models.F("key"), condition=models.Q(("deletion", None)), name="one_product_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                models.F("study"), models.F("user"), models.F("role"), name="one_membership_per_role"
            ),
        ),
        migrations.AddIndex(
            model_name="image",
            index=models.Index(
                condition=models.Q(("deletion", None)), fields=["study", "path", "id"], name="images_in_order"
            ),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.UniqueConstraint(
                models.F("study"),
                models.F("sha256"),
                condition=models.Q(("deletion", None)),
                name="one_image_per_content",
            ),
        ),
        migrations.AddIndex(
            model_name="change", index=models.Index(fields=["kind", "record_id"], name="studies_cha_kind_3b80c0_idx")
        ),
        migrations.AddIndex(
            model_name="change", index=models.Index(fields=["study", "-id"], name="studies_cha_study_i_4ca6eb_idx")
        ),
        migrations.AddConstraint(
            model_name="attribute",
            constraint=models.UniqueConstraint(
                models.F("study"),
                models.F("key"),
                condition=models.Q(("deletion", None)),
                name="one_attribute_per_name",
            ),
        ),
    ]
