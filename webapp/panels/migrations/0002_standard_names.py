import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    # studies.0003 queries the model `Seat`, so it must run before the rename.
    dependencies = [("panels", "0001_initial"), ("studies", "0003_isolate_demo_accounts")]

    operations = [
        migrations.RemoveConstraint(model_name="seat", name="one_seat_per_assessor"),
        migrations.RenameModel(old_name="Seat", new_name="PanelAssignment"),
        migrations.AlterField(
            model_name="panelassignment",
            name="panel",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="assignments", to="panels.panel"
            ),
        ),
        migrations.AlterField(
            model_name="panelassignment",
            name="assessor",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="assignments", to="panels.assessor"
            ),
        ),
        migrations.AddConstraint(
            model_name="panelassignment",
            constraint=models.UniqueConstraint(
                models.F("panel"), models.F("assessor"), name="one_assignment_per_assessor"
            ),
        ),
        migrations.RenameField(model_name="panel", old_name="sittings", new_name="sessions_per_replicate"),
        migrations.RenameField(model_name="panel", old_name="origin", new_name="import_digest"),
        migrations.AlterField(
            model_name="panel", name="kind", field=models.CharField(default="profile", max_length=32)
        ),
        migrations.RenameField(model_name="serving", old_name="seat", new_name="assignment"),
        migrations.AlterModelOptions(
            name="serving", options={"ordering": ["assignment_id", "session", "position", "pk"]}
        ),
        migrations.RenameField(model_name="serving", old_name="picked", new_name="selected_as_odd"),
        migrations.RenameField(model_name="serving", old_name="typed", new_name="entered_by_leader"),
        migrations.RenameField(model_name="response", old_name="at", new_name="updated_at"),
        migrations.RenameField(model_name="exclusion", old_name="seat", new_name="assignment"),
        migrations.RenameField(model_name="exclusion", old_name="at", new_name="created_at"),
    ]
