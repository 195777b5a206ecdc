from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("scoring", "0001_initial")]

    operations = [
        migrations.RenameModel("ReferencePicture", "ReferenceImage"),
        migrations.RenameField("round", "of_regions", "scores_regions"),
        migrations.RenameField("round", "consensus", "is_consensus"),
        migrations.RemoveConstraint("presentation", "one_picture_per_position"),
        migrations.AddConstraint(
            "presentation",
            models.UniqueConstraint(
                models.F("round"), models.F("user"), models.F("position"), name="one_presentation_per_position"
            ),
        ),
    ]
