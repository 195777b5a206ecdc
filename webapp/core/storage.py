"""Stored files. All access goes through Django's storage API, and only views that check permissions serve them."""

import errno
import io
import os
import shutil
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from django.core.files import File as DjangoFile
from django.core.files.storage import FileSystemStorage, default_storage

from foodqc.io.files import File

STORAGE_FULL_MESSAGE = "The server has no room to store this. Free some space on it, then try again."
TEMPORARY_DIRECTORY = "drafts"
TEMPORARY_FILE_MAX_AGE_SECONDS = 3600
COPY_BUFFER_BYTES = 1 << 20


def is_storage_full(error: BaseException) -> bool:
    """Return whether `error` reports a full disk, an exceeded quota or an exceeded file size limit."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class AtomicFileSystemStorage(FileSystemStorage):
    """Storage in which a file is complete or absent, even if its writer crashes. Saving overwrites."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: DjangoFile) -> str:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_directory = Path(self.path(TEMPORARY_DIRECTORY))
        temporary_directory.mkdir(exist_ok=True)
        descriptor, temporary_path = tempfile.mkstemp(dir=temporary_directory)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                content.seek(0)
                shutil.copyfileobj(content, stream, COPY_BUFFER_BYTES)
                if not name.startswith("derived/"):  # Derived files can be regenerated, so they skip the slow fsync.
                    stream.flush()
                    os.fsync(descriptor)
            Path(temporary_path).replace(path)
        finally:
            Path(temporary_path).unlink(missing_ok=True)
        return name

    def delete_stale_temporary_files(self) -> None:
        """Delete the temporary files that crashed writers left."""
        for path in Path(self.path(TEMPORARY_DIRECTORY)).glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > TEMPORARY_FILE_MAX_AGE_SECONDS:
                    path.unlink()


def write_file(name: str, content: bytes | IO[bytes]) -> None:
    """Store `content` under the storage name `name`, replacing any existing file."""
    stream = io.BytesIO(content) if isinstance(content, bytes) else content
    default_storage.save(name, DjangoFile(stream))


def read_file(name: str) -> bytes | None:
    """Return the content stored under `name`, or None if there is no such file."""
    try:
        with default_storage.open(name) as stream:
            return stream.read()
    except FileNotFoundError:
        return None


def get_stored_file(name: str, path: str, size_bytes: int, sha256: str = "") -> File:
    """Return the file stored under `name`, which the user knows as `path`. Reading it verifies `sha256`, if given."""
    return File(path, partial(default_storage.open, name), size_bytes, sha256, verify_hash=bool(sha256))
