"""Detecting new, completely written images in a directory that a camera writes to."""

import time
from pathlib import Path
from typing import NamedTuple

from foodqc.errors import InvalidFileError
from foodqc.imaging.read import read_image
from foodqc.io.files import File
from foodqc.io.paths import walk_files


class _FileState(NamedTuple):
    size_bytes: int
    mtime_ns: int


class _Observation(NamedTuple):
    state: _FileState
    first_seen_at: float
    """The value of `time.monotonic()` when the file was first seen in `state`."""


class PollResult(NamedTuple):
    """The outcome of one scan."""

    ready_paths: list[Path]
    errors: list[str]
    """Why other stable files cannot be decoded. Each is checked again once it changes."""


class DirectoryWatcher:
    """Reports an image once its size and mtime have been constant for `stable_seconds` and it decodes completely."""

    def __init__(self, directory: Path, stable_seconds: float, existing_hashes: set[str]) -> None:
        """Files whose SHA-256 is in `existing_hashes` are ignored. Include the study's deleted images in it."""
        self._directory = directory
        self._stable_seconds = stable_seconds
        self._existing_hashes = existing_hashes
        self._unstable_files: dict[Path, _Observation] = {}
        self._handled_states: dict[Path, _FileState] = {}

    @property
    def is_idle(self) -> bool:
        """Whether the last poll found no file that has yet to become stable."""
        return not self._unstable_files

    def poll_directory(self) -> PollResult:
        """Scan the directory. Each version of a file is reported once."""
        result = PollResult([], [])
        unstable_files = {}
        for path in walk_files(self._directory):
            try:
                stat_result = path.stat()
                file = File.from_disk(path)
            except OSError:  # Cameras rename a file once it is written.
                continue
            state = _FileState(stat_result.st_size, stat_result.st_mtime_ns)
            if not file.is_image or self._handled_states.get(path) == state:
                continue
            previous = self._unstable_files.get(path)
            if previous is None or previous.state != state:
                unstable_files[path] = _Observation(state, time.monotonic())
            elif time.monotonic() - previous.first_seen_at < self._stable_seconds:
                unstable_files[path] = previous
            else:
                self._handled_states[path] = state
                self._check_stable_file(path, file, result)
        self._unstable_files = unstable_files
        return result

    def _check_stable_file(self, path: Path, file: File, result: PollResult) -> None:
        try:
            if file.sha256 not in self._existing_hashes:
                read_image(file, max_size_px=64)
                result.ready_paths.append(path)
        except InvalidFileError as error:
            result.errors.append(str(error))

    def reset_paths(self, paths: list[Path]) -> None:
        """Make later polls report `paths` again, because their import failed."""
        for path in paths:
            del self._handled_states[path]
