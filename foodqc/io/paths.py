"""Normalising paths, and resolving the paths that tables and annotation files contain."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from foodqc import limits
from foodqc.errors import FoodQCError

_ABSOLUTE_OR_PARENT_PATH = re.compile(r"\s*([a-zA-Z]:)?[\\/]|\s*\.\.")


def normalize_path(path: str) -> str:
    """Return `path` as a relative NFC path with forward slashes, no control characters and no `.` or `x/..` parts."""
    path = re.sub(r"[\x00-\x1f\ud800-\udfff]", "_", path.strip()).replace("\\", "/")
    return posixpath.normpath(unicodedata.normalize("NFC", path)).lstrip("/")


def validate_path_length(path: str) -> None:
    """Raise `FoodQCError` if `path` is too long to store."""
    if len(path) > limits.PATH_LENGTH:
        raise FoodQCError(f"{path[:80]}… has a path longer than {limits.PATH_LENGTH} characters.")


def is_system_file(path: str) -> bool:
    """Return whether `path` is hidden, or is metadata written by an operating system or an editor."""
    *directories, name = path.split("/")
    is_hidden = any(part.startswith(".") and part != ".." for part in [*directories, name])
    is_metadata = "__MACOSX" in directories or name.startswith("~$") or name.lower() in {"thumbs.db", "desktop.ini"}
    return is_hidden or is_metadata


def walk_files(directory: Path) -> Iterator[Path]:
    """Yield the files under `directory` recursively in sorted order, without system files."""
    for location in sorted(directory.rglob("*")):
        if location.is_file() and not is_system_file(location.relative_to(directory).as_posix()):
            yield location


class PathIndex[T]:
    """Resolves a path in a table or an annotation file to the value indexed under it.

    An exact match of the whole path has priority. Otherwise the trailing components must match, and the extension
    is optional. Letter case matters only where it distinguishes two files.
    """

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._entries_by_name: dict[str, list[tuple[list[str], T]]] = {}
        for path, value in entries:
            parts = path.split("/")
            filename = parts[-1]
            for name in {filename.casefold(), posixpath.splitext(filename)[0].casefold()}:
                self._entries_by_name.setdefault(name, []).append((parts, value))

    def resolve_reference(self, reference: str, base_directory: str = "") -> T | None:
        """Return the value that `reference` identifies, or None. Raise `FoodQCError` if it matches several.

        `base_directory` is the directory of the file that contains the reference.
        """
        normalized = normalize_path(reference)
        reference_parts = normalized.split("/")
        full_parts = normalize_path(posixpath.join(base_directory, normalized)).split("/")
        candidates = self._entries_by_name.get(reference_parts[-1].casefold(), [])
        matches = [(parts, value) for parts, value in candidates if parts == full_parts]
        if not matches:
            # Directories must be equal over the length of the shorter path: `a/1.jpg` never matches `b/1.jpg`.
            directories = [part.casefold() for part in reference_parts[:-1] if part != ".."]
            matches = [(parts, value) for parts, value in candidates if _has_common_suffix(parts[:-1], directories)]
        if not matches and _ABSOLUTE_OR_PARENT_PATH.match(reference):
            matches = candidates  # The path comes from another computer, so only its file name is meaningful.
        values = {value for _, value in matches}
        if len(values) > 1:
            examples = ", ".join("/".join(parts) for parts, _ in matches[:4])
            raise FoodQCError(f"“{reference}” matches several images ({examples}). Give the full path.")
        return next(iter(values), None)


def _has_common_suffix(directories: list[str], casefolded_directories: list[str]) -> bool:
    pairs = zip(reversed(directories), reversed(casefolded_directories), strict=False)
    return all(actual.casefold() == expected for actual, expected in pairs)
