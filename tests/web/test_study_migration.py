"""The migration of `Study.pore_settings`, and of renamed field names in the history."""

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from webapp.studies.models import Change, Study

PREVIOUS_MIGRATION = ("studies", "0003_isolate_demo_accounts")


def migrate_to_latest():
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


@pytest.fixture
def previous_apps():
    """The historical models of `PREVIOUS_MIGRATION`, with the database migrated back to it."""
    executor = MigrationExecutor(connection)
    try:
        executor.migrate([PREVIOUS_MIGRATION])
        yield executor.loader.project_state(PREVIOUS_MIGRATION).apps
    finally:
        migrate_to_latest()


def test_migration_converts_pore_settings_and_history_keys(previous_apps):
    studies = previous_apps.get_model("studies", "Study").objects
    for slug, pore_settings in {"unused": None, "defaults": {}, "custom": {"region_px": 900}}.items():
        study = studies.create(slug=slug, name=slug, pore_settings=pore_settings)
    study.changes.create(action="changed", before={"informative_first": False}, after={"informative_first": True})

    migrate_to_latest()

    expected_settings = {"unused": {}, "defaults": {"pores": {}}, "custom": {"pores": {"region_px": 900}}}
    assert dict(Study.objects.values_list("slug", "measurement_settings")) == expected_settings
    assert Change.objects.get().edits == [("order_by_uncertainty", "False", "True")]
