"""A readable file, whether it is on disk, in a ZIP archive, in storage or in memory."""

import hashlib
import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Self

from foodqc import limits
from foodqc.errors import InvalidFileError

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".heic", ".heif"})
RAW_SUFFIXES = frozenset({".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".orf", ".raf", ".rw2", ".pef", ".srw"})
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"})
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv", ".txt"}


def get_suffix(path: str) -> str:
    """Return the extension of `path` in lower case, with its dot."""
    return posixpath.splitext(path)[1].lower()


def is_image_path(path: str) -> bool:
    """Return whether `path` has the extension of a supported image or camera raw format."""
    suffix = get_suffix(path)
    return suffix in IMAGE_SUFFIXES or suffix in RAW_SUFFIXES


@dataclass(eq=False)
class File:
    """A named source of bytes that is opened on demand. Instances are compared and hashed by identity."""

    path: str
    """The name that the user sees, with forward slashes."""
    open: Callable[[], IO[bytes]]
    size: int
    """The length in bytes."""
    expected_sha256: str = ""
    """The hex digest of the content, or empty until `sha256` computes it."""
    verify_hash: bool = False
    """Whether `read` rejects content that does not match `expected_sha256`."""

    @classmethod
    def from_disk(cls, location: Path | str, path: str | None = None) -> Self:
        """Wrap the file at `location`. Its displayed `path` defaults to `location`."""
        location = Path(location)
        return cls(path or str(location), lambda: location.open("rb"), location.stat().st_size)

    @classmethod
    def from_bytes(cls, path: str, data: bytes) -> Self:
        """Wrap `data` as a file named `path`."""
        return cls(path, partial(io.BytesIO, data), len(data))

    @property
    def suffix(self) -> str:
        return get_suffix(self.path)

    @property
    def is_image(self) -> bool:
        return is_image_path(self.path)

    @property
    def is_table(self) -> bool:
        return self.suffix in TABLE_SUFFIXES

    @property
    def sha256(self) -> str:
        """The hex digest of the content. The file is read at most once for it."""
        if not self.expected_sha256:
            self.expected_sha256 = hashlib.sha256(self.read()).hexdigest()
        return self.expected_sha256

    def read(self, max_bytes: int = limits.FILE_BYTES) -> bytes:
        """Return the content. Raise `InvalidFileError` if it exceeds `max_bytes`, is unreadable or fails its hash."""
        if self.size > max_bytes:
            raise InvalidFileError(f"{self.path} is larger than the limit of {max_bytes // limits.MB} MB.")
        # Reading one extra byte makes the hash check fail for a file that has grown.
        byte_count = self.size + 1 if self.verify_hash else self.size
        try:
            with self.open() as stream:
                data = stream.read(byte_count)
        except FileNotFoundError:
            raise InvalidFileError(f"The file for {self.path} is missing.") from None
        except (OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            raise InvalidFileError(f"{self.path} cannot be read: {error}") from None
        if self.verify_hash and hashlib.sha256(data).hexdigest() != self.expected_sha256:
            raise InvalidFileError(
                f"The stored file of {self.path} has been changed. Upload it again, or restore a backup."
            )
        return data
