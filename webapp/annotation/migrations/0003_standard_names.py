from django.db import migrations, models


class Migration(migrations.Migration):
    # The registry's data migration queries `Annotation.chosen`.
    dependencies = [("annotation", "0002_initial"), ("registry", "0003_results_of_record")]

    operations = [
        migrations.RemoveConstraint("annotation", "one_chosen_annotation"),
        migrations.RenameField("annotation", "chosen", "is_ground_truth"),
        migrations.AddConstraint(
            "annotation",
            models.UniqueConstraint(
                models.F("image"), condition=models.Q(is_ground_truth=True), name="one_ground_truth_per_image"
            ),
        ),
        migrations.RenameField("region", "outline", "geometry"),
        migrations.RenameField("region", "vertices", "vertex_count"),
        migrations.RenameField("region", "added_in", "added_in_revision"),
        migrations.RenameField("region", "removed_in", "removed_in_revision"),
        migrations.RenameField("revision", "base", "base_revision"),
        migrations.RenameField("revision", "at", "created_at"),
        migrations.RenameField("embedding", "ready", "is_ready"),
        migrations.RenameField("embedding", "urgent", "is_urgent"),
        migrations.RenameField("embedding", "wanted_at", "requested_at"),
    ]
