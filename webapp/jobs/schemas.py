"""Parameter and result schemas that several job kinds share."""

from pydantic import ConfigDict, Field

from foodqc.schema import Schema

OMIT_IF_NONE = Field(exclude_if=lambda value: value is None)
"""Annotates an optional field whose key is not stored when it is unset: `Annotated[str | None, OMIT_IF_NONE]`."""


class EmptyParams(Schema):
    """The parameters of a job that takes none."""


class SummaryResult(Schema):
    """A result with a sentence for the job page."""

    summary: str


class DownloadResult(Schema):
    """A result that offers a file."""

    download: str
    """The URL of the file."""
    filename: str


class CommonResult(Schema):
    """The keys that the job page and the command line read from a result of any kind. All are optional."""

    # Only stored keys are read. A kind may use `errors` or `warnings` as a key for other data, such as mean errors.
    model_config = ConfigDict(validate_by_name=False)

    summary: str = ""
    url: str | None = None
    """The page that shows the job's output."""
    download: str = ""
    filename: str = ""
    errors: list[str] = Field(default=[], alias="problems")
    """The inputs that were skipped, each with its reason."""
    warnings: list[str] = Field(default=[], alias="notes")
