"""Assessor performance: discrimination, repeatability and agreement with the panel."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from statistics import median

import numpy as np
from pydantic import Field

from foodqc.schema import Schema
from foodqc.sensory.analysis import AttributeResult, analyze_panel
from foodqc.sensory.raters import compute_leave_one_out_means
from foodqc.sensory.scores import PanelScores
from foodqc.stats.anova import AnovaResult, run_one_way_anova
from foodqc.stats.correlation import compute_pearson_r

_MAX_REVERSED_R = -0.5
"""A correlation with the other assessors below this suggests that the scale was used in reverse."""


class PerformanceStatus(StrEnum):
    """`OK`, or the reason why an assessor has no F statistic."""

    OK = "ok"
    CONSTANT = "constant"
    ZERO_MSE = "zero_mse"
    NO_REPLICATES = "no_replicates"
    ABSENT = "absent"


class PerformanceIssue(Enum):
    """A reason to retrain an assessor on an attribute."""

    CONSTANT_SCORES = auto()
    POOR_DISCRIMINATION = auto()
    POOR_REPEATABILITY = auto()
    REVERSED_SCALE = auto()
    POOR_AGREEMENT = auto()


class AssessorPerformance(Schema):
    """One assessor's one-way ANOVA and correlations on one attribute."""

    status: PerformanceStatus
    f_statistic: float | None = Field(alias="F")
    p_value: float | None = Field(alias="p")
    mse: float | None
    r_panel: float | None
    """Pearson's r with the product means of the whole panel."""
    r_others: float | None
    """Pearson's r with the product means of the other assessors."""


@dataclass(frozen=True)
class PerformanceThresholds:
    """Conventional limits, which a panel leader may change."""

    max_p_value: float = 0.10
    """An assessor discriminates between the products at or below this p-value."""
    good_r: float = 0.8
    min_r: float = 0.6
    """Agreement is good from `good_r`, and is an issue below `min_r`."""
    max_mse_ratio: float = 2.5
    """Repeatability is an issue above this multiple of the panel's median MSE."""


@dataclass(frozen=True)
class AssessorSummary:
    """One assessor's performance over the attributes on which the products differ significantly."""

    significant_count: int
    tested_count: int
    """The number of significant attributes on which the assessor has replicates."""
    discriminated_count: int
    repeatability_sd: float | None
    """The square root of the median MSE."""
    agreement_r: float | None
    """The median correlation with the other assessors."""
    attributes_by_issue: dict[PerformanceIssue, list[str]]


@dataclass(frozen=True)
class AssessorEvaluation:
    """The performance of all assessors. `performances` and `issues` are indexed by attribute, then by assessor."""

    thresholds: PerformanceThresholds
    results: list[AttributeResult]
    performances: list[list[AssessorPerformance]]
    issues: list[list[list[PerformanceIssue]]]

    @property
    def significant_attribute_indices(self) -> list[int]:
        return [index for index, result in enumerate(self.results) if result.is_significant]

    def summarize_assessor(self, assessor_index: int) -> AssessorSummary:
        """Aggregate one assessor's performance over the significant attributes."""
        performances = []
        attributes_by_issue: dict[PerformanceIssue, list[str]] = {}
        for attribute_index in self.significant_attribute_indices:
            performances.append(self.performances[attribute_index][assessor_index])
            for issue in self.issues[attribute_index][assessor_index]:
                attributes_by_issue.setdefault(issue, []).append(self.results[attribute_index].name)
        mses = [performance.mse for performance in performances if performance.mse is not None]
        correlations = [performance.r_others for performance in performances if performance.r_others is not None]
        return AssessorSummary(
            significant_count=len(performances),
            tested_count=len(mses),
            discriminated_count=sum(map(self._is_discriminating, performances)),
            repeatability_sd=median(mses) ** 0.5 if mses else None,
            agreement_r=median(correlations) if correlations else None,
            attributes_by_issue=attributes_by_issue,
        )

    def _is_discriminating(self, performance: AssessorPerformance) -> bool:
        if performance.status == PerformanceStatus.ZERO_MSE:
            return True
        return performance.p_value is not None and performance.p_value <= self.thresholds.max_p_value


def _get_status(anova: AnovaResult, values: np.ndarray) -> PerformanceStatus:
    if not len(values):
        return PerformanceStatus.ABSENT
    if anova.df_error <= 0:
        return PerformanceStatus.NO_REPLICATES
    if np.ptp(values) == 0:
        return PerformanceStatus.CONSTANT
    return PerformanceStatus.OK if anova.ms_error else PerformanceStatus.ZERO_MSE


def compute_performances(scores: PanelScores, attribute_index: int) -> list[AssessorPerformance]:
    """Return each assessor's performance on one attribute."""
    observations = scores.get_observations(attribute_index)
    cell_means = scores.cell_means[attribute_index]
    panel_means = np.nansum(cell_means, axis=1) / np.maximum((~np.isnan(cell_means)).sum(axis=1), 1)
    other_means = compute_leave_one_out_means(cell_means)
    performances = []
    for assessor_index, assessor_means in enumerate(cell_means.T):
        is_assessor = observations.assessor_indices == assessor_index
        values = observations.values[is_assessor]
        anova = run_one_way_anova(observations.product_indices[is_assessor], values, len(assessor_means))
        performances.append(
            AssessorPerformance(
                status=_get_status(anova, values),
                f_statistic=anova.f_statistic,
                p_value=anova.p_value,
                mse=anova.ms_error if anova.df_error > 0 else None,
                r_panel=compute_pearson_r(assessor_means, panel_means),
                r_others=compute_pearson_r(assessor_means, other_means[:, assessor_index]),
            )
        )
    return performances


def _find_issues(
    performances: Sequence[AssessorPerformance], thresholds: PerformanceThresholds
) -> list[list[PerformanceIssue]]:
    """Return the issues of each assessor, given everyone's `performances` on one attribute."""
    nonzero_mses = [performance.mse for performance in performances if performance.mse]
    issues_by_assessor = []
    for performance in performances:
        issues = []
        if performance.status == PerformanceStatus.CONSTANT:
            issues.append(PerformanceIssue.CONSTANT_SCORES)
        elif performance.p_value is not None and performance.p_value > thresholds.max_p_value:
            issues.append(PerformanceIssue.POOR_DISCRIMINATION)
        if performance.mse and performance.mse > thresholds.max_mse_ratio * median(nonzero_mses):
            issues.append(PerformanceIssue.POOR_REPEATABILITY)
        if performance.r_others is not None and performance.r_others < thresholds.min_r:
            is_reversed = performance.r_others < _MAX_REVERSED_R
            issues.append(PerformanceIssue.REVERSED_SCALE if is_reversed else PerformanceIssue.POOR_AGREEMENT)
        issues_by_assessor.append(issues)
    return issues_by_assessor


def evaluate_assessors(scores: PanelScores, thresholds: PerformanceThresholds) -> AssessorEvaluation:
    """Evaluate every assessor on every attribute. No issue is reported where the products do not differ."""
    results = analyze_panel(scores)
    performances = [compute_performances(scores, index) for index in range(len(results))]
    issues: list[list[list[PerformanceIssue]]] = [
        _find_issues(row, thresholds) if result.is_significant else [[] for _ in row]
        for row, result in zip(performances, results, strict=True)
    ]
    return AssessorEvaluation(thresholds, results, performances, issues)
