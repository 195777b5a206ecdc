"""The handlers of the jobs that inspect and compare models."""

from foodqc.learn.contracts import Task
from webapp.jobs.runner import JobContext
from webapp.registry.job_kinds import (
    FeatureComparisonParams,
    FeatureComparisonResult,
    HeatMapParams,
    HeatMapResult,
    ProbeJobResult,
    VersionComparisonParams,
    VersionComparisonResult,
    VersionParams,
)
from webapp.registry.models import Estimate, ModelVersion
from webapp.registry.selectors.targets import get_attribute_by_id
from webapp.registry.services.diagnostics import run_feature_comparison, run_probe, store_heat_map
from webapp.registry.services.version_comparison import run_version_comparison

ERROR_NAME_BY_TASK = {
    Task.REGRESSION: "Mean absolute error (MAE)",
    Task.SEGMENTATION: "1 − IoU",
    Task.CLASSIFICATION: "Misclassification rate",
}
MAX_COMPARISON_ROWS = 2000


def create_heat_map(context: JobContext, params: HeatMapParams) -> HeatMapResult:
    """Store the heat map of one estimate."""
    estimate = Estimate.objects.get(pk=params.estimate_id)
    effects = store_heat_map(context, estimate).effects
    page_url = context.study.get_url("heat-map", estimate.version.model_id, estimate.version.number)
    return HeatMapResult(
        summary="The heat map is ready.",
        url=f"{page_url}?estimate={estimate.pk}",
        max_increase=max(0.0, float(effects.max())),
        max_decrease=max(0.0, float(-effects.min())),
    )


def probe_version(context: JobContext, params: VersionParams) -> ProbeJobResult:
    """Estimate the generated probe shapes with one version."""
    version = ModelVersion.objects.get(pk=params.version_id)
    results = run_probe(version, context.create_run_context())
    return ProbeJobResult(
        summary="The shapes are scored.",
        url=context.study.get_url("probe", version.model_id, version.number),
        rows=[result.to_json_object() for result in results],
    )


def compare_features(context: JobContext, params: FeatureComparisonParams) -> FeatureComparisonResult:
    """Cross-validate each texture feature set with each regressor."""
    attribute = get_attribute_by_id(context.study, params.attribute_id)
    run_context = context.create_run_context(white_level=context.study.get_white_level())
    comparison = run_feature_comparison(attribute, params, run_context)
    return FeatureComparisonResult(
        summary=f"Compared {len(comparison.rows)} combinations.",
        url=context.study.get_url("compare-features"),
        rows=comparison.rows,
        target=attribute.name,
        baseline_mae=comparison.baseline_mae,
        errors=sorted(set(comparison.errors)),
        notes=run_context.notes,
    )


def compare_versions(context: JobContext, params: VersionComparisonParams) -> VersionComparisonResult:
    """Compare two versions, and keep the rows on which they differ most."""
    first = ModelVersion.objects.get(pk=params.first_version_id)
    second = ModelVersion.objects.get(pk=params.second_version_id)
    comparison = run_version_comparison(first, second, context.create_run_context())
    if comparison.better_version:
        summary = f"v{comparison.better_version.number} is better."
    else:
        summary = "No significant difference between the two versions on these samples."
    rows = sorted(comparison.rows, key=lambda row: -abs(row.first_output - row.second_output))
    return VersionComparisonResult(
        summary=summary,
        url=f"{context.study.get_url('version-comparison', first.model_id)}?first={first.number}&second={second.number}",
        error_name=ERROR_NAME_BY_TASK[Task(first.model.task)],
        sample_count=comparison.sample_count,
        mean_errors=comparison.mean_errors,
        difference=comparison.difference.mean,
        low=comparison.difference.low,
        high=comparison.difference.high,
        rows=rows[:MAX_COMPARISON_ROWS],
    )
