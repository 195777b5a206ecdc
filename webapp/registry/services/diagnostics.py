"""Diagnostics of regression models: heat maps, the shape probe, and the comparison of features and regressors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.imaging.renditions import encode_jpeg
from foodqc.learn.data import RunContext
from foodqc.learn.estimators.regression.resnet18_head import ResNet18Head
from foodqc.learn.evaluation.regression import compute_regression_metrics
from foodqc.learn.registry import create_regressor
from foodqc.learn.tasks.regression.heat_map import HeatMap, compute_heat_map
from foodqc.learn.tasks.regression.model import RegressionModel
from foodqc.learn.tasks.regression.probe import ProbeResult, probe_regressor
from foodqc.learn.tasks.regression.training import cross_validate
from webapp.accounts.models import User
from webapp.core import storage
from webapp.jobs.models import Job
from webapp.jobs.runner import JobContext
from webapp.jobs.services import enqueue_job
from webapp.registry.job_kinds import (
    COMPARE_FEATURES,
    HEAT_MAP,
    PROBE,
    FeatureComparisonParams,
    FeatureComparisonRow,
    HeatMapParams,
    VersionParams,
)
from webapp.registry.models import Estimate, ModelVersion
from webapp.registry.selectors.examples import get_estimate_input
from webapp.registry.selectors.regression_dataset import load_regression_dataset
from webapp.registry.services.model_files import load_typed_model
from webapp.studies.models import Attribute, Study


def get_heat_map_path(job: Job) -> str:
    """Return the storage path of the JPEG that the heat-map `job` writes."""
    return f"derived/heat-maps/{job.pk}.jpg"


def start_heat_map(study: Study, user: User, estimate: Estimate) -> Job:
    title = f"Heat map of {estimate.image.name[:200]}"
    return enqueue_job(study, user, HEAT_MAP, title, HeatMapParams(estimate_id=estimate.pk))


def store_heat_map(context: JobContext, estimate: Estimate) -> HeatMap:
    """Compute the occlusion heat map of `estimate`, write its JPEG to storage, and return it."""
    model = load_typed_model(estimate.version, RegressionModel)
    run_context = context.create_run_context(white_level=model.white_level)
    heat_map = compute_heat_map(model.regressor, get_estimate_input(estimate), run_context)
    storage.write_file(get_heat_map_path(context.job), encode_jpeg(heat_map.rgb))
    return heat_map


def supports_probe(version: ModelVersion) -> bool:
    return version.method == ResNet18Head.name


def start_probe(study: Study, user: User, version: ModelVersion) -> Job:
    return enqueue_job(study, user, PROBE, f"Probe v{version.number} with shapes", VersionParams(version_id=version.pk))


def run_probe(version: ModelVersion, context: RunContext) -> list[ProbeResult]:
    """Return the estimates of `version` for each generated probe shape."""
    regressor = load_typed_model(version, RegressionModel).regressor
    if not isinstance(regressor, ResNet18Head):
        raise FoodQCError(f"The shape probe needs the method {ResNet18Head.name}; {version} uses {version.method}.")
    return probe_regressor(regressor, context)


def start_feature_comparison(
    attribute: Attribute,
    user: User,
    *,
    sampling_area: str,
    colour_space: str,
    regressors: Sequence[str],
    feature_sets: Sequence[str],
) -> Job:
    """Start a job that cross-validates each of `feature_sets` with each of `regressors`."""
    params = FeatureComparisonParams(
        attribute_id=attribute.pk,
        sampling_area=sampling_area,
        colour_space=colour_space,
        regressors=list(regressors),
        feature_sets=list(feature_sets),
    )
    return enqueue_job(attribute.study, user, COMPARE_FEATURES, f"Compare features for {attribute}", params)


@dataclass
class FeatureComparison:
    rows: list[FeatureComparisonRow] = field(default_factory=list)
    baseline_mae: float = 0
    errors: list[str] = field(default_factory=list)
    """The reasons why combinations are missing from `rows`."""


def run_feature_comparison(
    attribute: Attribute, params: FeatureComparisonParams, context: RunContext
) -> FeatureComparison:
    """Cross-validate every combination on the same folds. Raise the first error if none can be fitted."""
    dataset = load_regression_dataset(attribute, create_regressor("texture-svr"))
    inputs = dataset.training_inputs
    values = dataset.training_values
    bounds = (attribute.minimum, attribute.maximum)
    combinations = list(product(params.feature_sets, params.regressors))
    comparison = FeatureComparison()
    for index, (feature_set, regressor_name) in enumerate(combinations):
        step_context = context.create_subcontext(index / len(combinations), (index + 1) / len(combinations))
        settings = {"features": feature_set, "space": params.colour_space, "area": params.sampling_area}
        regressor = create_regressor(f"texture-{regressor_name}", settings)
        try:
            regressor.prepare_inputs(inputs, step_context.create_subcontext(0, 0.3))
            result = cross_validate(regressor, inputs, values, step_context.create_subcontext(0.3, 1), bounds)
        except FoodQCError as error:
            comparison.errors.append(str(error))
            continue
        metrics = compute_regression_metrics(values, result.predictions)
        comparison.rows.append(FeatureComparisonRow(feature_set=feature_set, regressor=regressor_name, **dict(metrics)))
        comparison.baseline_mae = float(np.abs(result.baseline_predictions - values).mean())
    if not comparison.rows:
        raise FoodQCError(comparison.errors[0])
    return comparison
