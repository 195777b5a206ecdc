"""The interface of a panel test type."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import ClassVar

from foodqc.schema import Schema
from foodqc.sensory.analysis import DEFAULT_ANOVA_MODEL
from foodqc.stats.post_hoc import DEFAULT_POST_HOC_TEST
from webapp.panels.models import Panel


@dataclass(frozen=True)
class AnalysisOptions:
    """The options of a results page or an API request. A test type ignores those that do not apply to it."""

    model: str = DEFAULT_ANOVA_MODEL
    post_hoc_test: str = DEFAULT_POST_HOC_TEST
    standardize_pca: bool = False


@dataclass(frozen=True, kw_only=True)
class PlannedServing:
    """One serving of a design. Indices start at 0; `replicate`, `session` and `position` start at 1."""

    assessor_index: int
    product_index: int
    replicate: int
    session: int
    position: int
    code: str
    """A three-digit blind code, which must be unique among the assessor's servings."""


class PanelTestType(ABC):
    """The design and the analysis of one kind of sensory test.

    To add a type, add a module to this package with a subclass decorated with `@register_test_type`, and the template
    `panels/test_types/<key>.html`. The template defines three partials:

    - `results`, rendered with the context from `build_results_context`;
    - `ballot_instructions`, shown above the questions on an assessor's device;
    - `paper_ballot`, rendered with `session`, `tray` and `descriptors` for each assessor in each session.
    """

    key: ClassVar[str]
    """Stored in `Panel.kind`, so it must never change."""
    label: ClassVar[str]
    is_forced_choice: ClassVar[bool] = False
    """If true, each replicate is one session in which an assessor selects one serving, and there are no descriptors.

    Otherwise an assessor scores every serving on every descriptor.
    """

    @property
    def template_name(self) -> str:
        return f"panels/test_types/{self.key}.html"

    def get_design_hint(self) -> str:
        """Return advice for the design form, or "" if there is none."""
        return ""

    def get_product_count_error(self, product_count: int) -> str:
        """Return why this type cannot test `product_count` products, or "". The general limits are checked separately."""
        return ""

    @abstractmethod
    def get_balance_period(self, product_count: int) -> int:
        """Return the number of serving orders after which the design is exactly balanced."""

    @abstractmethod
    def plan_servings(
        self, panel: Panel, product_count: int, assessor_count: int, rng: Random
    ) -> Iterator[PlannedServing]:
        """Yield the servings of every assessor in all of `panel`'s sessions, using only `rng` for randomness."""

    @abstractmethod
    def analyze_panel(self, panel: Panel, options: AnalysisOptions) -> Schema | None:
        """Return the analysis that the API serves, or None if there are no answers."""

    @abstractmethod
    def build_results_context(self, panel: Panel, options: AnalysisOptions) -> dict[str, object] | None:
        """Return the context of the `results` partial, or None if there are no answers. Its tables are downloadable."""
