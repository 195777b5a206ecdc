"""The job kinds of this app."""

from webapp.imports.schemas import ImportParams, ImportResult, TileParams
from webapp.jobs.kinds import JobKind
from webapp.jobs.schemas import SummaryResult

IMPORT_FILES = JobKind(
    name="import",
    handler="webapp.imports.job_handlers.import_files",
    queue="ingest",
    params_type=ImportParams,
    result_type=ImportResult,
    invalidates_cache=True,
)
GENERATE_TILES = JobKind(
    name="tiles",
    handler="webapp.imports.job_handlers.generate_tiles",
    queue="ingest",
    params_type=TileParams,
    result_type=SummaryResult,
)
