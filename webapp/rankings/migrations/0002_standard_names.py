from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("rankings", "0001_initial")]

    operations = [
        migrations.RenameField(model_name="publication", old_name="evidence", new_name="inputs"),
        migrations.RenameField(model_name="publication", old_name="at", new_name="created_at"),
    ]
