"""Separate from the data migration, since PostgreSQL cannot alter a table that has pending trigger events."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("studies", "0004_standard_names")]

    operations = [migrations.RemoveField("study", "pore_settings")]
