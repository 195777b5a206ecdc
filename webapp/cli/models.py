"""Commands that train, run, promote, export and import a study's models."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from foodqc.errors import FoodQCError, InvalidFileError
from webapp.cli import session
from webapp.cli.options import PositiveFloat, parse_key_value_pairs, paths_argument
from webapp.cli.progress import ProgressBar

if TYPE_CHECKING:
    from foodqc.learn.contracts import SegmentationResult
    from foodqc.learn.inference import Outcome
    from foodqc.learn.tasks.regression.model import Estimate
    from webapp.registry.models import ModelVersion

type CsvRow = Sequence[str | float | bool]

MAX_REASON_LENGTH = 500
VERSION_NUMBER = click.IntRange(1, 10**9)

version_option = click.option(
    "--version", "version_number", type=VERSION_NUMBER, help="[default: production, else the newest]"
)


def _print_evaluation(target: str, version: ModelVersion) -> None:
    from foodqc.learn.contracts import Task
    from foodqc.learn.evaluation.regression import RegressionEvaluation
    from webapp.registry.model_card import format_headline

    summary = version.parsed_evaluation
    training_set_size = f"{summary.image_count} photos, {summary.sample_count} samples"
    click.echo(f"{target} version {version.number} ({version.method}): {training_set_size}")
    click.echo(f"{version.verdict}.\n{format_headline(version)}")
    if version.model.task == Task.REGRESSION:
        evaluation = RegressionEvaluation.model_validate(version.evaluation)
        if evaluation.rater_error is not None:
            click.echo(f"One rating against the others: {evaluation.rater_error:.3g}")
        if evaluation.test:
            click.echo(f"On the {evaluation.test.image_count} test photos: {evaluation.test.mae:.3g}")


@click.command("train")
@click.argument("study_name", metavar="STUDY")
@click.argument("target")
@click.option("--method", default="auto", show_default=True)
@click.option("--minutes", type=PositiveFloat(), help="The time budget, for methods that can use more or less.")
@click.option("--set", "setting_texts", multiple=True, metavar="NAME=VALUE", help="A setting of the method.")
@click.option("--rater", default="", help="Train on this rater's scores only.")
@click.option(
    "--repeat",
    "repeated_number",
    type=VERSION_NUMBER,
    metavar="VERSION",
    help="Train again from that version's snapshot.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the evaluation as JSON.")
def train_model(
    *,
    study_name: str,
    target: str,
    method: str,
    minutes: float | None,
    setting_texts: tuple[str, ...],
    rater: str,
    repeated_number: int | None,
    as_json: bool,
) -> None:
    """Train a new model version, and evaluate it by sample. TARGET is an attribute, `regions` or `classes`."""
    session.setup_django()
    from webapp.registry.selectors.versions import get_version_by_target
    from webapp.registry.services.training.jobs import start_repeat_training, start_training

    study = session.get_study(study_name)
    if repeated_number:
        repeated_version = get_version_by_target(study, target, repeated_number)
        job = start_repeat_training(repeated_version, None, session.run_job_with_progress)
    else:
        job = start_training(
            study,
            None,
            target,
            method,
            settings=parse_key_value_pairs(setting_texts, "layout=CCCC"),
            rater=rater,
            minutes=minutes,
            start_job=session.run_job_with_progress,
        )
    for note in job.version.parsed_evaluation.notes:
        click.echo(note, err=True)
    if as_json:
        click.echo(json.dumps(job.result, indent=2))
    else:
        _print_evaluation(target, job.version)


def _iterate_estimate_rows(
    version: ModelVersion, outcomes: Iterable[Outcome[Estimate]], errors: list[str]
) -> Iterator[CsvRow]:
    """Yield the header and a row for each estimate. The message of each failed outcome is appended to `errors`."""
    header = ["image", "estimate", "low", "high", "unfamiliar"]
    yield [*header, "region"] if version.labels else header
    for outcome in outcomes:
        estimate = outcome.result
        if isinstance(estimate, InvalidFileError):
            errors.append(str(estimate))
            continue
        path = outcome.model_input.file.path
        if estimate.flaw:
            click.echo(f"{path} is {estimate.flaw}.", err=True)
        row: CsvRow = [path, estimate.value, estimate.low, estimate.high, estimate.unfamiliar or bool(estimate.flaw)]
        yield [*row, outcome.model_input.label] if version.labels else row


def _get_mask_path(mask_directory: Path, image_path: str) -> Path:
    return mask_directory / f"{Path(image_path).stem}.png"


def _iterate_region_rows(
    version: ModelVersion,
    outcomes: Iterable[Outcome[SegmentationResult]],
    errors: list[str],
    mask_directory: Path | None,
) -> Iterator[CsvRow]:
    """Yield the header and a row for each image and label, and write each image's mask to `mask_directory`.

    The message of each failed outcome is appended to `errors`.
    """
    from foodqc.formats.annotations.masks import encode_png
    from foodqc.imaging.read import read_image
    from foodqc.measure.region_statistics import compute_region_statistics
    from foodqc.regions.raster import rasterize_separated_labels
    from webapp.registry.services.versions import resolve_version_labels

    labels = {label.name: label for label in version.model.study.labels.all()} | resolve_version_labels(version)
    class_numbers = {name: label.number for name, label in labels.items()}
    yield ["image", "label", "count", "area_px", "perimeter_px", "share_pct", "unfamiliar"]
    for outcome in outcomes:
        result = outcome.result
        if isinstance(result, InvalidFileError):
            errors.append(str(result))
            continue
        file = outcome.model_input.file
        image = read_image(file, max_size_px=8)  # Only its full width and height are needed.
        if mask_directory:
            mask = rasterize_separated_labels(result.outlines, class_numbers, image.width, image.height)
            _get_mask_path(mask_directory, file.path).write_bytes(encode_png(mask))
        statistics_by_label = compute_region_statistics(result.outlines, image.width, image.height)
        for name in version.labels:
            values: CsvRow = [0, 0, 0, 0]
            if statistics := statistics_by_label.get(name):
                values = [statistics.count, statistics.area, statistics.perimeter, statistics.share_pct]
            yield [file.path, labels[name].name, *values, result.unfamiliar or bool(result.flaw)]


def _prepare_mask_directory(mask_directory: Path, image_paths: Sequence[str]) -> None:
    """Create `mask_directory`, unless a mask would overwrite another mask or its own image."""
    stem_counts = Counter(Path(path).stem.casefold() for path in image_paths)
    for path in image_paths:
        if stem_counts[Path(path).stem.casefold()] > 1:
            raise FoodQCError(f"{path} and another photo would share one mask's name. Run them separately.")
    for path in image_paths:
        if _get_mask_path(mask_directory, path).resolve() == Path(path).resolve():
            raise FoodQCError(
                f"The mask of {path} would replace the photo itself. Choose another directory for --masks."
            )
    mask_directory.mkdir(parents=True, exist_ok=True)


@click.command("predict")
@click.argument("study_name", metavar="STUDY")
@click.argument("target")
@paths_argument
@version_option
@click.option(
    "--masks",
    "mask_directory",
    type=click.Path(file_okay=False, path_type=Path),
    help="For regions or classes: write STEM.png here.",
)
@click.option("--px-per-mm", type=PositiveFloat(), help="The photos' scale, if it is not that of the training photos.")
def predict_images(
    study_name: str,
    target: str,
    paths: tuple[Path, ...],
    version_number: int | None,
    mask_directory: Path | None,
    px_per_mm: float | None,
) -> None:
    """Run a model on photos, and print CSV. The photos are not added to the study."""
    session.setup_django()
    from django.conf import settings

    from foodqc.formats.bundle import collect_images
    from foodqc.formats.table_writer import write_csv
    from foodqc.learn.contracts import Task
    from foodqc.learn.data import ModelInput, RunContext
    from webapp.registry.selectors.versions import get_version_by_target
    from webapp.registry.services.inference.external_inputs import build_file_pipeline

    version = get_version_by_target(session.get_study(study_name), target, version_number)
    is_regression = version.model.task == Task.REGRESSION
    if mask_directory and is_regression:
        raise FoodQCError(f"--masks is for the targets regions and classes; got “{target}”.")
    if version.is_weak:
        click.echo(f"{version.verdict}. Do not base decisions on these results.", err=True)
    with collect_images(paths) as bundle, ProgressBar() as report_progress:
        images = [ModelInput(file, px_per_mm=px_per_mm) for file in bundle.files]
        context = RunContext(cache_directory=settings.CACHE_DIR, on_progress=report_progress)
        if mask_directory:
            _prepare_mask_directory(mask_directory, [file.path for file in bundle.files])
        pipeline = build_file_pipeline(version)
        if is_regression:
            rows = _iterate_estimate_rows(version, pipeline.estimate_images(images, context), bundle.errors)
        else:
            outcomes = pipeline.iterate_regions(images, context)
            rows = _iterate_region_rows(version, outcomes, bundle.errors, mask_directory)
        write_csv(sys.stdout, rows)
    session.exit_on_errors(bundle.errors)


@click.command("promote")
@click.argument("study_name", metavar="STUDY")
@click.argument("target")
@version_option
@click.option("--candidate", is_flag=True, help="Make it the candidate, and leave production unchanged.")
@click.option("--roll-back", is_flag=True, help="Restore the previous production version.")
@click.option("--reason", default="", help="Stored in the history.")
def promote_model(
    study_name: str, target: str, version_number: int | None, candidate: bool, roll_back: bool, reason: str
) -> None:
    """Put a version in production. Without --version, the newest."""
    session.setup_django()
    from webapp.registry.models import Alias
    from webapp.registry.selectors.versions import VersionReference, get_version_by_target
    from webapp.registry.services.promotions import promote_version, roll_back_production

    version = get_version_by_target(session.get_study(study_name), target, version_number or VersionReference.NEWEST)
    alias = Alias.CANDIDATE if candidate and not roll_back else Alias.PRODUCTION
    reason = reason[:MAX_REASON_LENGTH]
    if roll_back:
        version = roll_back_production(version.model, None, reason)
    else:
        promote_version(version, None, reason, alias)
    click.echo(f"{version} is the {alias} version.")


@click.command("export-model")
@click.argument("study_name", metavar="STUDY")
@click.argument("target")
@version_option
@click.option(
    "-o",
    "--output",
    "output_path",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Ends in .foodqc, or .onnx for the network alone.",
)
def export_model(study_name: str, target: str, version_number: int | None, output_path: Path) -> None:
    """Write a version as one file."""
    session.setup_django()
    from webapp.registry.selectors.versions import get_version_by_target
    from webapp.registry.services.model_transfer import export_version, start_onnx_export

    version = get_version_by_target(session.get_study(study_name), target, version_number)
    if output_path.suffix.lower() == ".onnx":
        session.save_download(start_onnx_export(version, None, session.run_job_with_progress), output_path)
    else:
        output_path.write_bytes(export_version(version, None))
        click.echo(f"Exported {version}.")


@click.command("import-model")
@click.argument("study_name", metavar="STUDY")
@click.argument("path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def import_model(study_name: str, path: Path) -> None:
    """Add an exported version to STUDY, which is created if it is new."""
    session.setup_django()
    from foodqc.io.files import File
    from webapp.registry.job_kinds import IMPORT_MODEL
    from webapp.registry.services.model_transfer import start_model_import

    study = session.get_study(study_name, create=True)
    job = start_model_import(study, None, File.from_disk(path, path.name), session.run_job_with_progress)
    click.echo(IMPORT_MODEL.parse_result(job).summary)
