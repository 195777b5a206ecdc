"""Rename columns, and store each study's measurement settings by measurement kind."""

from django.db import migrations, models
from django.db.migrations.state import StateApps


def _rename_history_key(apps: StateApps, old_key: str, new_key: str) -> None:
    for change in apps.get_model("studies", "Change").objects.filter(action="changed", after__has_key=old_key):
        change.before[new_key] = change.before.pop(old_key)
        change.after[new_key] = change.after.pop(old_key)
        change.save()


def upgrade_settings(apps: StateApps, schema_editor: object) -> None:
    for study in apps.get_model("studies", "Study").objects.all():
        if study.pore_settings is not None:
            study.measurement_settings = {"pores": study.pore_settings}
            study.save()
    _rename_history_key(apps, "informative_first", "order_by_uncertainty")


def downgrade_settings(apps: StateApps, schema_editor: object) -> None:
    for study in apps.get_model("studies", "Study").objects.all():
        study.pore_settings = study.measurement_settings.get("pores")
        study.save()
    _rename_history_key(apps, "order_by_uncertainty", "informative_first")


class Migration(migrations.Migration):
    dependencies = [("studies", "0003_isolate_demo_accounts")]

    operations = [
        migrations.RenameField("change", "at", "created_at"),
        migrations.RenameField("study", "generated", "is_synthetic"),
        migrations.RenameField("study", "informative_first", "order_by_uncertainty"),
        migrations.AddField("study", "measurement_settings", models.JSONField(blank=True, default=dict)),
        migrations.RunPython(upgrade_settings, downgrade_settings),
    ]
