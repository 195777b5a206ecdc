"""The annotation app's job kinds, with their parameters and results."""

from pydantic import Field

from foodqc.schema import Schema
from webapp.jobs.kinds import JobKind
from webapp.jobs.schemas import DownloadResult, EmptyParams
from webapp.studies.access import Permission


class ExportParams(Schema):
    export_format: str = Field(alias="format")
    include_unfinished: bool = Field(alias="unfinished")
    user_id: int | None = Field(None, alias="for")
    """Prevents two users from sharing one queued job: an export holds what its requester may see."""


class ExportResult(DownloadResult):
    summary: str


class EmbedResult(Schema):
    """Empty: the features go to storage."""


EXPORT = JobKind(
    name="export",
    handler="webapp.annotation.job_handlers.export_annotations",
    queue="infer",
    permission=Permission.EDIT,
    params_type=ExportParams,
    result_type=ExportResult,
)
EMBED = JobKind(
    name="embed",
    handler="webapp.annotation.job_handlers.embed_next_window",
    queue="assist",
    permission=Permission.ANNOTATE,
    params_type=EmptyParams,
    result_type=EmbedResult,
    is_hidden=True,
)
