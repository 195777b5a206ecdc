import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("measurements", "0002_regions_and_quality"), ("registry", "0004_standard_names")]

    operations = [
        migrations.RenameField("measurement", "recipe", "settings_json"),
        migrations.RenameModel("Tally", "RegionStatistics"),
        migrations.RenameField("regionstatistics", "finding", "prediction"),
        migrations.AlterField(
            "regionstatistics",
            "image",
            models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="region_statistics", to="studies.image"
            ),
        ),
        migrations.AlterModelOptions("regionstatistics", {"verbose_name_plural": "region statistics"}),
    ]
