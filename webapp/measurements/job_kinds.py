"""The measurements app's job kinds, with their parameters and results."""

from pydantic import Field

from foodqc.schema import Schema
from webapp.jobs.kinds import JobKind
from webapp.jobs.schemas import EmptyParams, SummaryResult
from webapp.measurements.kinds.base import DEFAULT_KIND_NAME


class MeasureParams(Schema):
    kind: str = Field(default=DEFAULT_KIND_NAME, exclude_if=lambda name: name == DEFAULT_KIND_NAME)
    """The name of the measurement kind."""


class MeasureResult(SummaryResult):
    errors: list[str] = Field(alias="problems")
    url: str


class RegionStatisticsResult(SummaryResult):
    url: str


MEASURE = JobKind(
    name="measure",
    handler="webapp.measurements.job_handlers.measure_images",
    params_type=MeasureParams,
    result_type=MeasureResult,
    invalidates_cache=True,
)
REGION_STATISTICS = JobKind(
    name="tally",
    handler="webapp.measurements.job_handlers.backfill_region_statistics",
    params_type=EmptyParams,
    result_type=RegionStatisticsResult,
    invalidates_cache=True,
)
