"""The counts and messages that an import accumulates."""

from collections import Counter
from dataclasses import dataclass, field

from webapp.core.formatting import format_count
from webapp.imports.schemas import ImportResult

_MAX_STORED_MESSAGES = 1000


@dataclass
class ImportReport:
    """What an import has done so far."""

    added_counts: Counter[str] = field(default_factory=Counter)
    """By noun, such as `photo` or `score`."""
    duplicate_count: int = 0
    updated_count: int = 0
    empty_shape_count: int = 0
    errors: list[str] = field(default_factory=list)
    """Input that should have been imported and was skipped, each with its reason."""
    warnings: list[str] = field(default_factory=list)

    @property
    def has_changes(self) -> bool:
        return bool(self.added_counts.total() or self.updated_count)

    @property
    def summary(self) -> str:
        additions = ", ".join(format_count(count, noun) for noun, count in self.added_counts.items() if count)
        sentences = [f"Added {additions}." if additions else "Nothing new was added."]
        if self.updated_count:
            sentences.append(f"Updated {format_count(self.updated_count, 'earlier record')}.")
        if self.duplicate_count:
            sentences.append(f"Recognised {format_count(self.duplicate_count, 'duplicate photo')}.")
        if self.empty_shape_count:
            sentences.append(f"Skipped {format_count(self.empty_shape_count, 'shape')} with no area.")
        return " ".join(sentences)

    def to_result(self, url: str, image_ids: list[int]) -> ImportResult:
        """Return the job's result, with its messages deduplicated and truncated."""
        return ImportResult(
            summary=self.summary,
            added={noun: count for noun, count in self.added_counts.items() if count},
            duplicate_count=self.duplicate_count,
            updated_count=self.updated_count,
            empty_shape_count=self.empty_shape_count,
            errors=_truncate_messages(self.errors),
            warnings=_truncate_messages(self.warnings),
            url=url,
            image_ids=image_ids,
        )


def _truncate_messages(messages: list[str]) -> list[str]:
    messages = list(dict.fromkeys(messages))
    if len(messages) <= _MAX_STORED_MESSAGES:
        return messages
    return [*messages[:_MAX_STORED_MESSAGES], f"…and {len(messages) - _MAX_STORED_MESSAGES:,} more."]
