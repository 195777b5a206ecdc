from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_regions_and_quality")]

    operations = [
        migrations.RenameField("job", "curve", "loss_curve"),
        migrations.RenameField("job", "last_attempt", "max_attempts"),
        migrations.RenameField("logline", "at", "created_at"),
        migrations.AlterField(
            "job",
            "status",
            models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                    ("cancelled", "Cancelled"),
                ],
                db_index=True,
                default="queued",
                max_length=10,
            ),
        ),
    ]
