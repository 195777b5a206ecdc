"""The registry's job kinds, with their parameters and results."""

from typing import Annotated, ClassVar

from pydantic import ConfigDict, Field

from foodqc.learn.contracts import Task
from foodqc.learn.evaluation.regression import RegressionMetrics
from foodqc.measure.settings import TissueSettings
from foodqc.schema import JsonObject, Schema
from webapp.jobs.kinds import JobKind
from webapp.jobs.schemas import OMIT_IF_NONE, DownloadResult, SummaryResult
from webapp.studies.access import Permission


class PageResult(SummaryResult):
    """A result with a page that shows it."""

    url: str


class VersionParams(Schema):
    version_id: int = Field(alias="version")


class VersionResult(PageResult):
    """The result of a job that adds a model version."""

    version_id: int = Field(alias="id")
    version_number: int = Field(alias="version")


class TrainParams(Schema):
    task: Task
    attribute_id: int | None = Field(alias="attribute")
    method: str
    settings: JsonObject
    rater: str
    time_budget_minutes: float | None = Field(alias="minutes")
    repeated_version_id: Annotated[int | None, OMIT_IF_NONE] = Field(default=None, alias="repeat")
    """The version whose snapshot is used instead of the study's present data."""
    predict_after_training: bool = Field(default=False, alias="then_run")


class TrainResult(VersionResult):
    """The keys of the version's evaluation are stored beside these fields."""

    model_config: ClassVar[ConfigDict] = ConfigDict(extra="allow")

    method: str


class PredictParams(Schema):
    version_ids: list[int] = Field(alias="versions")
    image_ids: list[int] | None = Field(alias="images")
    """None means every image of the study."""
    replace: bool = False
    """Whether the new results replace the current ones."""
    tissue_settings: TissueSettings | None = Field(default=None, alias="tissue")
    """Set when the tissue threshold segments the images, because no segmentation version is run."""


class PredictResult(PageResult):
    errors: list[str] = Field(alias="problems")


class PredictChunksParams(Schema):
    prediction_job_id: int = Field(alias="batch")


class PredictChunksResult(Schema):
    """It has no fields, because the outcomes are stored in `Chunk.result` for the prediction job to report."""


class ChunkResult(Schema):
    """The content of `Chunk.result`."""

    processed_count: int = Field(alias="done")
    """The number of images that received a new result."""
    errors: list[str] = Field(alias="problems")


class FeatureComparisonParams(Schema):
    attribute_id: int = Field(alias="attribute")
    sampling_area: str = Field(alias="area")
    colour_space: str = Field(alias="space")
    regressors: list[str]
    feature_sets: list[str] = Field(alias="features")


class FeatureComparisonRow(RegressionMetrics):
    """The cross-validated metrics of one feature set with one regressor."""

    feature_set: str = Field(alias="features")
    regressor: str


class FeatureComparisonResult(PageResult):
    rows: list[FeatureComparisonRow]
    target: str
    baseline_mae: float = Field(alias="baseline")
    errors: list[str] = Field(alias="problems")
    notes: list[str]


class ProbeJobResult(PageResult):
    rows: list[JsonObject]
    """One `ProbeResult` for each shape. That class is not imported here, because its module loads OpenCV."""


class HeatMapParams(Schema):
    estimate_id: int = Field(alias="estimate")


class HeatMapResult(PageResult):
    max_increase: float = Field(alias="raises")
    """The largest amount by which one grid cell raises the estimate, in the attribute's unit."""
    max_decrease: float = Field(alias="lowers")


class VersionComparisonParams(Schema):
    first_version_id: int = Field(alias="first")
    second_version_id: int = Field(alias="second")


class VersionComparisonRow(Schema):
    """Both versions' outputs for one image or region: an estimate, an IoU or an accuracy, depending on the task."""

    image_id: int = Field(alias="image")
    path: str
    true_value: float | None = Field(alias="true")
    first_output: float = Field(alias="first")
    second_output: float = Field(alias="second")


class VersionComparisonResult(PageResult):
    error_name: str = Field(alias="measure")
    sample_count: int = Field(alias="samples")
    mean_errors: tuple[float, float] = Field(alias="errors")
    difference: float
    """The second version's mean error minus the first's. `low` and `high` bound its paired 95% interval."""
    low: float
    high: float
    rows: list[VersionComparisonRow]


class OnnxExportResult(DownloadResult):
    summary: str


class ImportModelParams(Schema):
    storage_path: str = Field(alias="stored")
    """Where the uploaded file is staged."""
    path: str
    """The name under which it was uploaded."""
    size: int


TRAIN = JobKind(
    name="train",
    handler="webapp.registry.job_handlers.training.train_model",
    queue="train",
    permission=Permission.TRAIN,
    params_type=TrainParams,
    result_type=TrainResult,
)
PREDICT = JobKind(
    name="predict",
    handler="webapp.registry.job_handlers.inference.predict_images",
    queue="infer",
    permission=Permission.EDIT,
    params_type=PredictParams,
    result_type=PredictResult,
    invalidates_cache=True,
)
PREDICT_CHUNKS = JobKind(
    name="help",
    handler="webapp.registry.job_handlers.inference.predict_chunks",
    queue="infer",
    permission=Permission.EDIT,
    params_type=PredictChunksParams,
    result_type=PredictChunksResult,
    is_hidden=True,
    is_listed=False,
)
COMPARE_FEATURES = JobKind(
    name="compare",
    handler="webapp.registry.job_handlers.diagnostics.compare_features",
    queue="train",
    permission=Permission.TRAIN,
    params_type=FeatureComparisonParams,
    result_type=FeatureComparisonResult,
)
PROBE = JobKind(
    name="probe",
    handler="webapp.registry.job_handlers.diagnostics.probe_version",
    queue="infer",
    permission=Permission.TRAIN,
    params_type=VersionParams,
    result_type=ProbeJobResult,
)
HEAT_MAP = JobKind(
    name="heat-map",
    handler="webapp.registry.job_handlers.diagnostics.create_heat_map",
    queue="infer",
    permission=Permission.EDIT,
    params_type=HeatMapParams,
    result_type=HeatMapResult,
)
COMPARE_VERSIONS = JobKind(
    name="duel",
    handler="webapp.registry.job_handlers.diagnostics.compare_versions",
    queue="infer",
    permission=Permission.TRAIN,
    params_type=VersionComparisonParams,
    result_type=VersionComparisonResult,
)
EXPORT_ONNX = JobKind(
    name="onnx",
    handler="webapp.registry.job_handlers.model_transfer.export_version_as_onnx",
    queue="infer",
    permission=Permission.TRAIN,
    params_type=VersionParams,
    result_type=OnnxExportResult,
)
IMPORT_MODEL = JobKind(
    name="import-model",
    handler="webapp.registry.job_handlers.model_transfer.import_model",
    queue="infer",
    permission=Permission.TRAIN,
    params_type=ImportModelParams,
    result_type=VersionResult,
)

JOB_KINDS = (
    TRAIN,
    PREDICT,
    PREDICT_CHUNKS,
    COMPARE_FEATURES,
    PROBE,
    HEAT_MAP,
    COMPARE_VERSIONS,
    EXPORT_ONNX,
    IMPORT_MODEL,
)
