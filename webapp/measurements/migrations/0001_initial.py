import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [("studies", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="Measurement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(default="pores", max_length=20)),
                ("recipe", models.TextField()),
                ("px_per_mm", models.FloatField()),
                ("values", models.JSONField(default=dict)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now=True)),
                (
                    "image",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="measurements", to="studies.image"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(models.F("image"), models.F("kind"), name="one_measurement_per_kind")
                ]
            },
        )
    ]
