"""Records that the editor exchanges with the server."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NotRequired, TypedDict

type Coordinates = list[list[list[list[float]]]]
"""GeoJSON MultiPolygon coordinates in pixels."""


class RegionEdit(TypedDict):
    """The new state of the region `uid`. Without an `outline`, the region is deleted.

    The API and `Revision.edits` use these keys.
    """

    uid: str
    label: NotRequired[int]
    outline: NotRequired[Coordinates | None]


class RejectionReason(StrEnum):
    NONE = ""
    STALE = "stale"
    """The edits are based on an earlier revision."""
    LOCKED = "locked"
    """The annotation is submitted or accepted."""


@dataclass(frozen=True)
class SaveResult:
    revision: int
    rejection_reason: RejectionReason = RejectionReason.NONE
    """Unless `NONE`, the edits were not applied, and are stored in the history."""
    repaired_edits: list[RegionEdit] = field(default_factory=list)
    """The stored form of each geometry that differs from what was sent."""


class AssistState(StrEnum):
    READY = "ready"
    PREPARING = "preparing"
    """A better embedding is queued, so repeating the request soon gives a better geometry."""
    DISABLED = "off"


@dataclass(frozen=True)
class Suggestion:
    """The result of assisted segmentation."""

    state: AssistState
    disabled_reason: str
    coordinates: Coordinates | None
