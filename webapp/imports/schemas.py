"""The parameters and results of import jobs."""

from typing import Annotated

from pydantic import Field, field_validator

from foodqc.formats.naming import SampleNames
from foodqc.formats.tables import TableOptions
from foodqc.schema import Schema
from webapp.jobs.schemas import OMIT_IF_NONE, SummaryResult

ALL_TABLES = "*"


class TableImportOptions(TableOptions):
    """How to read one table, and what its columns mean."""

    columns: dict[str, str] = {}
    """Roles by column name. The roles of other columns are detected."""


class ImportOptions(Schema):
    """The user's choices for an import."""

    naming: str = ""
    """A `NamingPattern` that extracts product and sample from each image's path."""
    names: SampleNames | None = None
    """The product and sample of every image. It overrides `naming`."""
    px_per_mm: float | None = None
    """The scale of new images. The default is the study's."""
    labels: str = ""
    """Names for the class numbers of masks, such as `1=fat,2=lean`."""
    replace: bool = False
    """Whether imported regions replace those of an earlier import, instead of being added to them."""
    tables: dict[str, TableImportOptions] = {}
    """By table path, or under `ALL_TABLES` for tables with no entry."""
    version_id: int | None = Field(default=None, alias="estimate_with")
    """A model version to run on the images, in addition to the production versions."""
    is_quick_check: bool = Field(default=False, alias="check")

    @field_validator("tables", mode="before")
    @classmethod
    def _drop_empty_entries(cls, tables: object) -> object:
        """An empty entry does not override `ALL_TABLES`."""
        return {path: entry for path, entry in tables.items() if entry} if isinstance(tables, dict) else tables

    def get_table_options(self, path: str) -> TableImportOptions:
        """Return the options for the table at `path`."""
        return self.tables.get(path) or self.tables.get(ALL_TABLES) or TableImportOptions()


class ImportParams(ImportOptions):
    """The options of an import job and its input: an upload or, on the command line, local paths."""

    upload_id: int | None = Field(default=None, alias="upload")
    paths: list[str] = []
    """Absolute paths. They are read only by a foreground job, never by a worker."""
    base_directory: str = Field(default="", alias="within")
    """If set, images are named by their path relative to it."""


class ImportResult(SummaryResult):
    """What an import stored and skipped."""

    added: dict[str, int] = {}
    """The number of new records, by noun."""
    duplicate_count: int = Field(default=0, alias="duplicates")
    updated_count: int = Field(default=0, alias="changed")
    empty_shape_count: int = Field(default=0, alias="without_area")
    errors: list[str] = Field(default=[], alias="problems")
    warnings: list[str] = Field(default=[], alias="notes")
    url: str = ""
    image_ids: list[int] = Field(default=[], alias="images")
    prediction_job_id: Annotated[int | None, OMIT_IF_NONE] = Field(default=None, alias="scoring")


class TileParams(Schema):
    """The parameters of a job that generates zoom tiles."""

    after_image_id: int = Field(default=0, alias="after")
    """Only images with a greater id are processed."""
