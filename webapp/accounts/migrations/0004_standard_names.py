"""Rename the audit log's columns, and drop the one that the sign-in throttle used before django-axes."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("accounts", "0003_demo_accounts")]

    operations = [
        migrations.RenameField("event", "at", "created_at"),
        migrations.RenameField("event", "what", "description"),
        migrations.RemoveField("event", "tried"),
    ]
