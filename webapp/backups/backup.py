"""Writing a backup while the installation keeps running. `manifest.py` describes the format."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection, models, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from webapp.backups.manifest import (
    FILES_PREFIX,
    FORMAT_VERSION,
    MANIFEST_ENTRY,
    SECRET_KEY_ENTRY,
    TABLES_PREFIX,
    Manifest,
)
from webapp.backups.stored_files import RequiredFile, compute_sha256, iterate_with_progress, list_required_files
from webapp.imports.services.uploads import suspend_upload_cleanup
from webapp.jobs.runner import ProgressListener


def write_backup(path: Path, report_progress: ProgressListener) -> list[str]:
    """Write a backup atomically to `path`, with mode 0600. Return a message for each missing or modified stored file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as directory, suspend_upload_cleanup():
        temporary_path = Path(directory, "backup.zip")
        temporary_path.touch(0o600)
        with temporary_path.open("wb") as stream:
            with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                errors = _write_entries(archive, report_progress)
            stream.flush()
            os.fsync(stream.fileno())
        temporary_path.replace(path)
    return errors


@contextmanager
def _read_snapshot() -> Iterator[None]:
    """Run a transaction that sees the database as of its first query, and blocks no writer."""
    database: Any = connection  # Only the SQLite backend has `transaction_mode`.
    database.ensure_connection()
    previous_mode = getattr(database, "transaction_mode", None)
    database.transaction_mode = None  # The configured IMMEDIATE mode would take the write lock.
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":
                connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
    finally:
        database.transaction_mode = previous_mode


def _list_backed_up_models() -> list[type[models.Model]]:
    """Return FoodQC's own models. Those of libraries, such as sessions and failed sign-ins, are transient."""
    return [model for model in apps.get_models() if model.__module__.startswith("webapp.")]


def _write_entries(archive: ZipFile, report_progress: ProgressListener) -> list[str]:
    hashes_by_entry = {}
    with _read_snapshot():
        migrations = sorted(MigrationRecorder(connection).applied_migrations())
        for model in _list_backed_up_models():
            report_progress(0, f"Table of {model._meta.verbose_name_plural}")
            entry_name = f"{TABLES_PREFIX}{model._meta.label_lower}.jsonl"
            hashes_by_entry[entry_name] = _write_table(archive, entry_name, model)
        required_files = list_required_files()
    errors = []
    for file in iterate_with_progress(required_files, report_progress):
        entry_name = FILES_PREFIX + file.storage_name
        sha256 = _copy_stored_file(archive, entry_name, file)
        if sha256:
            hashes_by_entry[entry_name] = sha256
        if error := file.describe_mismatch(sha256):
            errors.append(error)
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        foodqc_version=metadata.version("foodqc"),
        created_at=timezone.now().isoformat(),
        migrations=migrations,
        hashes_by_entry=hashes_by_entry,
    )
    archive.writestr(SECRET_KEY_ENTRY, settings.SECRET_KEY)
    archive.writestr(MANIFEST_ENTRY, json.dumps(manifest.to_json_object(), indent=0))
    return errors


def _write_table(archive: ZipFile, entry_name: str, model: type[models.Model]) -> str:
    """Write every row of `model`, soft-deleted ones included, and return the entry's SHA-256."""
    columns = [field.attname for field in model._meta.concrete_fields]
    rows = model._base_manager.order_by("pk").values_list(*columns).iterator(chunk_size=500)
    encoder = json.JSONEncoder(default=lambda date_or_time: date_or_time.isoformat(), separators=(",", ":"))
    digest = hashlib.sha256()
    with archive.open(entry_name, "w", force_zip64=True) as entry:
        for row in chain([columns], rows):
            line = f"{encoder.encode(row)}\n".encode()
            digest.update(line)
            entry.write(line)
    return digest.hexdigest()


def _copy_stored_file(archive: ZipFile, entry_name: str, file: RequiredFile) -> str | None:
    """Copy `file` without compression, and return the SHA-256 of its content, or None if it is missing."""
    try:
        with (
            default_storage.open(file.storage_name) as source,
            archive.open(ZipInfo(entry_name), "w", force_zip64=True) as entry,
        ):
            return compute_sha256(source, copy_to=entry)
    except FileNotFoundError:
        return None
