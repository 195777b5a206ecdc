"""Restoring a backup: its rows are loaded into the schema of the release that wrote it, and then migrated."""

import datetime as dt
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import batched
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Q
from django.utils import timezone

from foodqc.errors import FoodQCError
from webapp import home
from webapp.accounts.models import User
from webapp.backups.backup import write_backup
from webapp.backups.manifest import (
    FILES_PREFIX,
    FORMAT_VERSION,
    MANIFEST_ENTRY,
    SECRET_KEY_ENTRY,
    TABLES_PREFIX,
    Manifest,
    ManifestHeader,
)
from webapp.backups.stored_files import compute_sha256
from webapp.core import storage
from webapp.imports.services.tiles import enqueue_missing_tiles
from webapp.jobs.downloads import get_download_storage_name
from webapp.jobs.models import Job, JobStatus
from webapp.jobs.runner import ProgressListener
from webapp.jobs.services import recover_jobs
from webapp.registry.job_kinds import HEAT_MAP
from webapp.registry.services.diagnostics import get_heat_map_path
from webapp.studies.models import Study

_RECENT_HEARTBEAT = dt.timedelta(seconds=5)
_INSERT_BATCH_SIZE = 500


def restore_backup(path: Path, replace: bool, report_progress: ProgressListener) -> Path | None:
    """Load the backup at `path`. Nothing is modified until the whole archive has been verified.

    An installation that has data requires `replace`. That data is backed up first, and its backup's path is returned.
    """
    if _is_installation_running():
        raise FoodQCError("Stop FoodQC and its workers before restoring.")
    has_data = Study.objects.exists() or User.objects.exists()
    if has_data and not replace:
        raise FoodQCError(
            "This installation already holds data. Add --replace to replace it; a copy of it is then kept."
        )
    with ExitStack() as exit_stack:
        try:
            archive = exit_stack.enter_context(ZipFile(path))
            manifest = _read_manifest(archive)
            _verify_entries(archive, manifest, report_progress)
            secret_key = archive.read(SECRET_KEY_ENTRY).decode()
        except BadZipFile, zlib.error, KeyError, ValueError, TypeError, EOFError:
            raise FoodQCError(f"{path} is not a complete FoodQC backup. Nothing was changed.") from None
        replaced_data_path = None
        if has_data:
            replaced_data_path = settings.HOME / f"replaced-{timezone.now():%Y%m%d-%H%M%S}.zip"
            write_backup(replaced_data_path, report_progress)
        _restore_files(archive, manifest, report_progress)
        _restore_database(archive, manifest, report_progress)
    home.set_secret_key(settings.HOME, secret_key)
    _requeue_unfinished_jobs()
    _invalidate_derived_files()
    return replaced_data_path


def _is_installation_running() -> bool:
    live_jobs = Job.objects.filter(status=JobStatus.RUNNING, heartbeat_at__gt=timezone.now() - _RECENT_HEARTBEAT)
    return home.is_served(settings.HOME) or live_jobs.exists()


def _read_manifest(archive: ZipFile) -> Manifest:
    """Return the manifest, or raise `FoodQCError` if its format or one of its migrations is from a later release."""
    content = archive.read(MANIFEST_ENTRY)
    header = ManifestHeader.model_validate_json(content)
    if header.format_version <= FORMAT_VERSION:
        manifest = Manifest.model_validate_json(content)
        available_migrations = MigrationExecutor(connection).loader.graph.nodes
        if all(migration in available_migrations for migration in manifest.migrations):
            return manifest
    raise FoodQCError(f"This backup was made by FoodQC {header.foodqc_version}, which is newer. Upgrade to restore it.")


def _verify_entries(archive: ZipFile, manifest: Manifest, report_progress: ProgressListener) -> None:
    for index, (entry_name, expected_sha256) in enumerate(manifest.hashes_by_entry.items()):
        report_progress(0.5 * index / len(manifest.hashes_by_entry), "Checking the backup")
        is_unsafe_path = ".." in entry_name.split("/") or "//" in entry_name
        with archive.open(entry_name) as entry:
            if is_unsafe_path or compute_sha256(entry) != expected_sha256:
                raise FoodQCError(f"The backup is damaged: {entry_name} is not what was saved. Nothing was changed.")


def _restore_files(archive: ZipFile, manifest: Manifest, report_progress: ProgressListener) -> None:
    for index, entry_name in enumerate(manifest.hashes_by_entry):
        report_progress(0.5 + 0.4 * index / len(manifest.hashes_by_entry), "Restoring the files")
        if entry_name.startswith(FILES_PREFIX):
            with archive.open(entry_name) as entry:
                storage.write_file(entry_name.removeprefix(FILES_PREFIX), entry)


def _restore_database(archive: ZipFile, manifest: Manifest, report_progress: ProgressListener) -> None:
    _drop_tables()
    latest_migration_by_app = dict(sorted(manifest.migrations))
    project_state = MigrationExecutor(connection).migrate(list(latest_migration_by_app.items()))
    project_state.clear_delayed_apps_cache()
    with transaction.atomic():
        for entry_name in manifest.hashes_by_entry:
            if entry_name.startswith(TABLES_PREFIX):
                report_progress(0.9, "Restoring the database")
                with io.TextIOWrapper(archive.open(entry_name), "utf-8") as lines:
                    _load_table(project_state.apps.get_model(Path(entry_name).stem), lines)
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


def _drop_tables() -> None:
    """Drop the tables of the installed apps. Other tables in the same database are not affected."""
    managed_tables = {*connection.introspection.django_table_names(), "django_migrations"}
    with connection.schema_editor() as editor:
        for table in managed_tables & set(connection.introspection.table_names()):
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})


def _load_table(model: type[models.Model], lines: Iterator[str]) -> None:
    """Insert the rows in `lines`, whose first line names the columns, into the historical `model`."""
    columns = json.loads(next(lines))
    date_fields = [
        field
        for field in model._meta.concrete_fields
        if isinstance(field, models.DateField) and field.attname in columns
    ]
    for field in date_fields:
        # This preserves stored timestamps. The fields belong to a migration state, not to the real models.
        field.auto_now = False
        field.auto_now_add = False

    def parse_row(line: str) -> models.Model:
        values = dict(zip(columns, json.loads(line), strict=True))
        for field in date_fields:
            values[field.attname] = field.to_python(values[field.attname])
        return model(**values)

    for rows in batched(map(parse_row, lines), _INSERT_BATCH_SIZE, strict=False):
        model._base_manager.bulk_create(rows)
    for statement in connection.ops.sequence_reset_sql(no_style(), [model]):
        connection.cursor().execute(statement)


def _requeue_unfinished_jobs() -> None:
    recover_jobs(Q(), is_planned_stop=True)
    Job.objects.filter(status=JobStatus.QUEUED).update(sent_at=None)


def _invalidate_derived_files() -> None:
    """Queue new tiles, and delete files named by job id, which may belong to the data that was replaced."""
    for study in Study.objects.all():
        study.images.update(tiled=False)
        enqueue_missing_tiles(study, None)
        for job in study.jobs.filter(Q(result__has_key="filename") | Q(kind=HEAT_MAP.name)).only("pk"):
            default_storage.delete(get_download_storage_name(job))
            default_storage.delete(get_heat_map_path(job))
