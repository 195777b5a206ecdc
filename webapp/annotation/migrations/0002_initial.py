import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("annotation", "0001_initial"),
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="annotation",
            name="author",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="annotations", to="studies.rater"
            ),
        ),
        migrations.AddField(
            model_name="annotation",
            name="image",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="annotations", to="studies.image"
            ),
        ),
        migrations.AddField(
            model_name="embedding",
            name="image",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="embeddings", to="studies.image"
            ),
        ),
        migrations.AddField(
            model_name="label",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="labels", to="studies.study"
            ),
        ),
        migrations.AddField(
            model_name="region",
            name="annotation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="regions", to="annotation.annotation"
            ),
        ),
        migrations.AddField(
            model_name="region",
            name="label",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="regions", to="annotation.label"
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="annotation",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="revisions", to="annotation.annotation"
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="user",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddIndex(
            model_name="annotation",
            index=models.Index(fields=["author", "status", "id"], name="annotation__author__a73670_idx"),
        ),
        migrations.AddConstraint(
            model_name="annotation",
            constraint=models.UniqueConstraint(models.F("image"), models.F("author"), name="one_annotation_per_author"),
        ),
        migrations.AddConstraint(
            model_name="annotation",
            constraint=models.UniqueConstraint(
                models.F("image"), condition=models.Q(("chosen", True)), name="one_chosen_annotation"
            ),
        ),
        migrations.AddConstraint(
            model_name="embedding",
            constraint=models.UniqueConstraint(
                models.F("image"),
                models.F("left"),
                models.F("top"),
                models.F("right"),
                models.F("bottom"),
                name="one_embedding_per_window",
            ),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.UniqueConstraint(models.F("study"), models.F("key"), name="one_label_per_name"),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.UniqueConstraint(models.F("study"), models.F("number"), name="one_label_per_number"),
        ),
    ]
