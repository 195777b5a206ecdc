"""Extension points through which the annotation app reaches the apps above it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from django.db.models import QuerySet

from webapp.core.extensions import Hook, Provider
from webapp.studies.models import Image, Study

if TYPE_CHECKING:
    from shapely import MultiPolygon


class DraftRegion(NamedTuple):
    label_id: int
    shape: MultiPolygon


@dataclass(frozen=True)
class Draft:
    """Predicted regions from which an annotation can start."""

    source_name: str
    """The model version or method that predicted the regions."""
    load_regions: Callable[[], list[DraftRegion]]


class DraftProvider(Protocol):
    """Read access to predicted regions."""

    def list_current_predictions(self) -> QuerySet:
        """Return each image's current prediction, in all studies. Rows have the fields `image` and `uncertainty`."""

    def get_draft(self, image_id: int) -> Draft | None:
        """Return the image's current prediction, unless it was derived from a person's annotation."""


draft_provider: Provider[DraftProvider] = Provider()

open_flag_counter: Provider[Callable[[Study], int]] = Provider()
"""Returns the number of a study's flagged images that no expert has cleared."""

ground_truth_selected: Hook[[Image], None] = Hook()
"""Called with the image's row locked, each time that its ground truth has been selected or cleared."""
