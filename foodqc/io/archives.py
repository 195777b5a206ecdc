"""Reading ZIP archives within the size limits, without extracting them."""

import posixpath
import zipfile
from contextlib import ExitStack
from functools import partial

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.io.files import File
from foodqc.io.paths import is_system_file, normalize_path


def open_archive(archive: File, exit_stack: ExitStack) -> list[File]:
    """Return the entries of the ZIP file `archive`, which are readable until `exit_stack` closes.

    Entry paths are placed under a directory named after the archive, and cannot escape it. System files are omitted.
    """
    zip_file = _open_zip_file(archive, exit_stack)
    entries = [entry for entry in zip_file.infolist() if not entry.is_dir()]
    if len(entries) > limits.ARCHIVE_ENTRIES:
        raise _create_entry_limit_error(archive)
    if sum(entry.file_size for entry in entries) > limits.ARCHIVE_UNPACKED_BYTES:
        limit_gb = limits.ARCHIVE_UNPACKED_BYTES // (1024 * limits.MB)
        raise FoodQCError(f"{archive.path} unpacks to more than the limit of {limit_gb} GB.")
    directory = posixpath.splitext(archive.path)[0]
    names = [normalize_path("/" + entry.filename) for entry in entries]
    if all(name.startswith((posixpath.basename(directory) + "/", "__MACOSX/")) for name in names):
        directory = posixpath.dirname(directory)  # The entries already begin with the archive's name.
    return [
        File(posixpath.join(directory, name), partial(zip_file.open, entry), entry.file_size)
        for name, entry in zip(names, entries, strict=True)
        if not is_system_file(name)
    ]


def _open_zip_file(archive: File, exit_stack: ExitStack) -> zipfile.ZipFile:
    try:
        stream = exit_stack.enter_context(archive.open())
        # Parsing the central directory takes many times its size in memory, so its size is checked first.
        end_record = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
        if end_record and end_record[zipfile._ECD_SIZE] > limits.ARCHIVE_LIST_BYTES:  # type: ignore[attr-defined]
            raise _create_entry_limit_error(archive)
        return exit_stack.enter_context(zipfile.ZipFile(stream))
    except FileNotFoundError:
        raise FoodQCError(f"The file for {archive.path} is missing.") from None
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise FoodQCError(f"{archive.path} is not a complete ZIP file.") from None


def _create_entry_limit_error(archive: File) -> FoodQCError:
    return FoodQCError(f"{archive.path} contains more than the limit of {limits.ARCHIVE_ENTRIES:,} files.")
