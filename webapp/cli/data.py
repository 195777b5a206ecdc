"""Commands that import data into a study and export it."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from foodqc.errors import FoodQCError
from webapp.cli import options, session

if TYPE_CHECKING:
    from webapp.imports.schemas import ImportParams
    from webapp.studies.models import Study

_SINGLE_FILE_FORMATS = ("coco", "csv")
_scale_option = click.option("--px-per-mm", type=options.PositiveFloat(), help="The scale of the new photos.")


@click.command("import")
@click.argument("study_name", metavar="STUDY")
@options.paths_argument
@click.option("--labels", default="", metavar="1=fat,2=lean", help="Name the class numbers of masks.")
@click.option("--replace", is_flag=True, help="Replace outlines imported earlier. History keeps them.")
@click.option("--naming", default="", help="Take names from paths, such as '{product}/{sample}/*'.")
@_scale_option
@click.option(
    "--column", "column_roles", multiple=True, metavar="NAME=ROLE", help="Set a column's role, such as Lot=sample."
)
@options.add_table_options
@click.option("--owner", help="The account that owns the study, if it is new.")
def import_files(
    study_name: str,
    paths: tuple[Path, ...],
    labels: str,
    replace: bool,
    naming: str,
    px_per_mm: float | None,
    column_roles: tuple[str, ...],
    owner: str | None,
    **table_values: Unpack[options.TableOptionValues],
) -> None:
    """Import photos, directories, ZIPs, annotation files and tables. Creates STUDY if it is new."""
    if not any(path.exists() for path in paths):
        raise FoodQCError(f"{paths[0]} does not exist.")
    roles_by_column = options.parse_key_value_pairs(column_roles, "Lot=sample")
    session.setup_django()
    from webapp.imports.job_kinds import IMPORT_FILES
    from webapp.imports.schemas import ALL_TABLES, ImportParams, TableImportOptions
    from webapp.imports.services.uploads import validate_import_options

    table_options = TableImportOptions.model_validate({name: value for name, value in table_values.items() if value})
    table_options.columns = roles_by_column
    params = ImportParams(
        paths=[str(path.absolute()) for path in paths],
        naming=naming,
        labels=labels,
        replace=replace,
        px_per_mm=px_per_mm,
        tables={ALL_TABLES: table_options},
    )
    validate_import_options(params)
    study = session.get_study(study_name, create=True, owner=owner)
    job = session.run_job_with_progress(study, None, IMPORT_FILES, "Import from the command line", params)
    result = IMPORT_FILES.parse_result(job)
    for warning in result.warnings:
        click.echo(warning, err=True)
    click.echo(result.summary)
    session.exit_on_errors(result.errors)


@click.command("export")
@click.argument("study_name", metavar="STUDY")
@click.option("--format", "format_name", required=True, type=click.Choice(["coco", "labelme", "yolo", "masks", "csv"]))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path))
@click.option("--unfinished", "include_unfinished", is_flag=True, help="Include outlines that are not submitted.")
def export_annotations(study_name: str, format_name: str, output: Path, include_unfinished: bool) -> None:
    """Export outlines. coco and csv write one file; the others write a folder, or a ZIP if so named."""
    session.setup_django()
    from webapp.annotation.services.exports import start_export

    study = session.get_study(study_name)
    job = start_export(study, None, format_name, include_unfinished, session.run_job_with_progress)
    is_directory_output = format_name not in _SINGLE_FILE_FORMATS and output.suffix.lower() != ".zip"
    session.save_download(job, output, unpack=is_directory_output)


@click.command("report")
@click.argument("study_name", metavar="STUDY")
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="Ends in .pdf or .xlsx."
)
def write_report(study_name: str, output: Path) -> None:
    """Write a study's report."""
    report_format = output.suffix.lower().removeprefix(".")
    if report_format not in ("pdf", "xlsx"):
        raise FoodQCError(f"--output must end in .pdf or .xlsx; got {output}.")
    session.setup_django()
    from webapp.dashboard.services.reports import start_report

    job = start_report(session.get_study(study_name), None, report_format, session.run_job_with_progress)
    session.save_download(job, output)


@click.command("watch")
@click.argument("study_name", metavar="STUDY")
@click.argument("directory", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--naming", default="", help="Take names from paths inside DIRECTORY, such as '{product}/{sample}_*'.")
@_scale_option
@click.option(
    "--settle",
    "stable_seconds",
    type=options.PositiveFloat(),
    default=2,
    show_default=True,
    help="Seconds that a file must stay unchanged.",
)
@click.option("--once", is_flag=True, help="Stop when the folder has nothing new.")
def watch_directory(
    study_name: str, directory: Path, naming: str, px_per_mm: float | None, stable_seconds: float, once: bool
) -> None:
    """Import photos as they arrive in DIRECTORY, and score them with the production versions, until Ctrl+C."""
    session.setup_django()
    from django.db import DatabaseError, connection

    from webapp.imports.schemas import ImportParams
    from webapp.imports.selectors import list_all_image_hashes
    from webapp.imports.services.uploads import validate_import_options
    from webapp.imports.watching import DirectoryWatcher
    from webapp.jobs.runner import JobCancelledError

    params = ImportParams(naming=naming, px_per_mm=px_per_mm, base_directory=str(directory))
    validate_import_options(params)
    study = session.get_study(study_name)
    watcher = DirectoryWatcher(directory, stable_seconds, list_all_image_hashes(study))
    click.echo(f"Watching {directory}", err=True)
    deferred_errors = []
    while True:
        ready_paths, errors = watcher.poll_directory()
        try:
            if ready_paths:
                params.paths = [str(path) for path in ready_paths]
                errors += _import_and_evaluate(study, params)
        except (DatabaseError, FoodQCError) as error:
            if once or isinstance(error, JobCancelledError):
                raise
            errors.append(f"{error} It will be tried again.")
            connection.close()
            watcher.reset_paths(ready_paths)
        if once:
            deferred_errors += errors
            if watcher.is_idle:
                break
        else:
            for message in errors:
                click.echo(f"Error: {message}", err=True)
        time.sleep(min(1, stable_seconds / 2))
    session.exit_on_errors(deferred_errors)


def _import_and_evaluate(study: Study, params: ImportParams) -> list[str]:
    """Run an import and the measurement and prediction jobs that it queues. Print their summaries and return errors."""
    from webapp.imports.job_kinds import IMPORT_FILES
    from webapp.jobs.models import JobStatus
    from webapp.jobs.runner import run_job
    from webapp.measurements.job_kinds import MEASURE
    from webapp.registry.job_kinds import PREDICT

    jobs = [session.run_job_with_progress(study, None, IMPORT_FILES, "Import from a watched folder", params)]
    queued_jobs = study.jobs.filter(kind__in=[MEASURE.name, PREDICT.name], status=JobStatus.QUEUED, created_by=None)
    for job_id in queued_jobs.order_by("pk").values_list("pk", flat=True):
        run_job(job_id)
        jobs.append(study.jobs.get(pk=job_id))
    click.echo(" ".join(job.common_result.summary for job in jobs))
    return [message for job in jobs for message in [job.error, *job.common_result.errors] if message]
