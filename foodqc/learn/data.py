"""The arguments that every method receives: its inputs and the context of the run."""

import hashlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self, cast

from foodqc.io.files import File

if TYPE_CHECKING:
    from shapely import Geometry

type StepSchedule = list[tuple[int, int, float]]
"""For each block of a time-budgeted training run: its step count, its batch size and the fraction done before it."""


@dataclass(frozen=True)
class ModelInput:
    """An image, one region of an image, or one row of instrument readings."""

    file: File
    sample: str = ""
    """Inputs of one sample are never on both sides of a split. If it is blank, the image is its own sample."""
    region: "Geometry | None" = None
    """In pixels of the upright image: x to the right, y down, (0, 0) at the top left corner."""
    px_per_mm: float | None = None
    label: str = ""
    """The label of the region."""
    readings: tuple[float, ...] = ()
    """For a method that takes instrument readings instead of an image."""

    @classmethod
    def from_readings(cls, readings: Sequence[float], name: str = "typed values", sample: str = "") -> Self:
        """Return an input with no image. Its file is a placeholder whose hash identifies `sample` and `readings`."""
        file = File.from_bytes(name, f"{sample} {list(readings)}".encode())
        return cls(file, sample, readings=tuple(readings))

    @cached_property
    def key(self) -> str:
        """A SHA-256 digest that is equal for inputs with the same file content and region."""
        if self.region is None:
            return self.file.sha256
        return hashlib.sha256(self.file.sha256.encode() + self.region.wkb).hexdigest()


class CheckpointStore(Protocol):
    """Storage for the state of a long training run, from which it resumes after a crash."""

    def read(self, key: str) -> bytes | None: ...

    def write(self, key: str, data: bytes) -> None: ...


def ignore_progress(fraction: float, message: str) -> None:
    """Discard a progress report."""


@dataclass
class RunContext:
    """The options, caches and callbacks that one training or inference run shares with its methods."""

    seed: int = 0
    time_budget_minutes: float | None = None
    """None selects the method's default."""
    white_level: int = 0
    """The 16-bit value that is treated as white in every image of the run."""
    cache_directory: Path | None = None
    on_progress: Callable[[float, str], None] = ignore_progress
    """Called frequently with the fraction done and a message. It may raise to stop the run."""
    ratings: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """The individual scores behind each target value, by input key. A fit may read only those of its own inputs."""
    notes: list[str] = field(default_factory=list)
    cache: dict[Hashable, object] = field(default_factory=dict)
    """Intermediate results that folds share, such as features."""
    prefetch_extractors: tuple[str, ...] = ()
    """Feature extractors that a later step needs. They run whenever a whole image is decoded."""
    checkpoints: CheckpointStore | None = None
    step_schedules: dict[str, StepSchedule] = field(default_factory=dict)
    """The schedule that each time-budgeted training run followed. Passing them in again repeats those runs exactly."""
    loss_curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """For each time-budgeted training run so far, the step count and the mean loss of each block."""
    progress_range: tuple[float, float] = (0.0, 1.0)
    """The interval of the whole run's progress that the current step covers."""

    def report_progress(self, fraction: float, message: str) -> None:
        """Report that `fraction` of the current step is done."""
        start, end = self.progress_range
        self.on_progress(start + fraction * (end - start), message)

    def create_subcontext(self, start: float, end: float) -> Self:
        """Return a shallow copy for a step that covers the fractions `start` to `end` of the current step."""
        offset = self.progress_range[0]
        length = self.progress_range[1] - offset
        return replace(self, progress_range=(offset + start * length, offset + end * length))

    def add_note(self, message: str) -> None:
        """Record `message`, once, to be shown beside the result."""
        if message not in self.notes:
            self.notes.append(message)

    def get_or_compute[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value cached under `key`, calling `compute` if there is none."""
        if key not in self.cache:
            self.cache[key] = compute()
        return cast(T, self.cache[key])
