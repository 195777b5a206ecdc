"""The descriptive profile: every assessor scores every product on every attribute."""

from collections.abc import Iterator
from random import Random

import numpy as np

from foodqc.sensory.analysis import analyze_panel
from foodqc.sensory.design import build_williams_design, draw_blind_codes, generate_serving_orders
from foodqc.sensory.report import PanelReport, build_panel_report
from webapp.panels.charts import build_profile_charts
from webapp.panels.models import Panel
from webapp.panels.selectors.responses import load_panel_data
from webapp.panels.tables import build_means_table, build_scores_table
from webapp.panels.test_types.base import AnalysisOptions, PanelTestType, PlannedServing
from webapp.panels.test_types.registry import register_test_type


@register_test_type
class DescriptiveProfile(PanelTestType):
    """Products are served in a Williams design, and each has a new blind code in each replicate."""

    key = "profile"
    label = "Score attributes"

    def get_balance_period(self, product_count: int) -> int:
        return len(build_williams_design(product_count))

    def plan_servings(
        self, panel: Panel, product_count: int, assessor_count: int, rng: Random
    ) -> Iterator[PlannedServing]:
        unused_codes = iter(draw_blind_codes(product_count * panel.replicates, rng))
        orders = generate_serving_orders(product_count, rng)
        for replicate in range(1, panel.replicates + 1):
            codes = [next(unused_codes) for _ in range(product_count)]
            first_session = (replicate - 1) * panel.sessions_per_replicate + 1
            for assessor_index in range(assessor_count):
                trays = np.array_split(next(orders), panel.sessions_per_replicate)
                for session, tray in enumerate(trays, start=first_session):
                    for position, product_index in enumerate(tray.tolist(), start=1):
                        yield PlannedServing(
                            assessor_index=assessor_index,
                            product_index=product_index,
                            replicate=replicate,
                            session=session,
                            position=position,
                            code=codes[product_index],
                        )

    def analyze_panel(self, panel: Panel, options: AnalysisOptions) -> PanelReport | None:
        data = load_panel_data(panel)
        return build_panel_report(data.scores, options.model, options.post_hoc_test) if data else None

    def build_results_context(self, panel: Panel, options: AnalysisOptions) -> dict[str, object] | None:
        data = load_panel_data(panel)
        if data is None:
            return None
        results = analyze_panel(data.scores, options.model, options.post_hoc_test)
        return {
            "scores": data.scores,
            "significant_count": sum(result.is_significant for result in results),
            "means_table": build_means_table(panel, data, results, options.model, options.post_hoc_test),
            "scores_table": build_scores_table(data.scores),
            "charts": build_profile_charts(data.scores, results, options.standardize_pca),
        }
