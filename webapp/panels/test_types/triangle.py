"""The triangle test: an assessor selects the odd one of three servings of two products."""

from collections.abc import Iterator, Sequence
from random import Random

from foodqc.sensory.design import TRIADS, draw_blind_codes, generate_triads
from foodqc.sensory.triangle import TriangleResult, compute_sample_size, run_triangle_test
from webapp.core.tables import Table, TableRow
from webapp.panels.models import Panel
from webapp.panels.selectors.responses import list_answered_trials
from webapp.panels.selectors.servings import Trial
from webapp.panels.test_types.base import AnalysisOptions, PanelTestType, PlannedServing
from webapp.panels.test_types.registry import register_test_type


def _is_correct(trial: Trial) -> bool:
    """Return whether the selected serving is the only one of its product."""
    selected = trial.selected_serving
    return selected is not None and sum(serving.product_id == selected.product_id for serving in trial.servings) == 1


def _analyze_trials(trials: Sequence[Trial]) -> TriangleResult:
    return run_triangle_test(sum(map(_is_correct, trials)), len(trials))


@register_test_type
class TriangleTest(PanelTestType):
    """The six triads are served in rotation, and each product has two new blind codes in each replicate."""

    key = "triangle"
    label = "Triangle test of two products"
    is_forced_choice = True

    def get_design_hint(self) -> str:
        return (
            f"For 80% power, a triangle test needs {compute_sample_size(0.5)} answers if 50% of people perceive the "
            f"difference, and {compute_sample_size(0.3)} if 30% do."
        )

    def get_product_count_error(self, product_count: int) -> str:
        return "" if product_count == 2 else f"A triangle test compares exactly two products; got {product_count}."

    def get_balance_period(self, product_count: int) -> int:
        return len(TRIADS)

    def plan_servings(
        self, panel: Panel, product_count: int, assessor_count: int, rng: Random
    ) -> Iterator[PlannedServing]:
        unused_codes = iter(draw_blind_codes(2 * product_count * panel.replicates, rng))
        triads = generate_triads(rng)
        for replicate in range(1, panel.replicates + 1):
            code_pairs = [[next(unused_codes), next(unused_codes)] for _ in range(product_count)]
            for assessor_index in range(assessor_count):
                shuffled_pairs = [rng.sample(pair, 2) for pair in code_pairs]
                for position, product_index in enumerate(next(triads), start=1):
                    yield PlannedServing(
                        assessor_index=assessor_index,
                        product_index=product_index,
                        replicate=replicate,
                        session=replicate,
                        position=position,
                        code=shuffled_pairs[product_index].pop(),
                    )

    def analyze_panel(self, panel: Panel, options: AnalysisOptions) -> TriangleResult | None:
        trials = list_answered_trials(panel)
        return _analyze_trials(trials) if trials else None

    def build_results_context(self, panel: Panel, options: AnalysisOptions) -> dict[str, object] | None:
        trials = list_answered_trials(panel)
        if not trials:
            return None
        rows: list[TableRow] = [
            [str(trial.assignment), trial.replicate, trial.selected_code, _is_correct(trial)] for trial in trials
        ]
        return {
            "result": _analyze_trials(trials),
            "answers_table": Table("answers", ["Assessor", "Triangle", "Selected", "Correct"], rows),
        }
