"""Starting prediction jobs, and deciding which versions they run."""

from collections.abc import Iterable, Sequence

from foodqc.errors import FoodQCError
from foodqc.learn.contracts import Task
from foodqc.learn.registry import create_regressor
from webapp.accounts.models import User
from webapp.jobs.models import Job
from webapp.jobs.services import enqueue_job
from webapp.registry.job_kinds import PREDICT, PredictParams
from webapp.registry.models import ModelVersion, parse_tissue_settings
from webapp.registry.selectors.versions import VersionReference, get_active_version, list_active_versions, list_versions
from webapp.studies.models import Study

STAGE_ORDER = (Task.SEGMENTATION, Task.CLASSIFICATION, Task.REGRESSION)
MAX_TITLE_LENGTH = 300


def sort_by_stage(versions: Iterable[ModelVersion]) -> list[ModelVersion]:
    """Return `versions` in the order in which they run."""
    return sorted(versions, key=lambda version: (STAGE_ORDER.index(Task(version.model.task)), version.pk))


def start_pipeline(
    study: Study,
    user: User | None,
    versions: Sequence[ModelVersion],
    image_ids: Sequence[int] | None = None,
    *,
    replace: bool = False,
    use_tissue_threshold: bool = True,
) -> Job:
    """Start a job that runs `versions` on `image_ids`, or on every image of `study`.

    With `replace`, the new results replace the current ones. With `use_tissue_threshold`, a study that has tissue
    settings is segmented by the threshold, unless one of `versions` is a segmentation model.
    """
    has_segmenter = any(version.model.task == Task.SEGMENTATION for version in versions)
    tissue_settings = study.tissue_settings if use_tissue_threshold and not has_segmenter else None
    if not versions and tissue_settings is None:
        raise FoodQCError("This study has no model to run yet.")
    params = PredictParams(
        version_ids=[version.pk for version in versions],
        image_ids=None if image_ids is None else list(image_ids),
        replace=replace,
        tissue_settings=parse_tissue_settings(tissue_settings),
    )
    action = "Score again with" if replace else "Run"
    names = ", ".join(map(str, sort_by_stage(versions))) or "the tissue threshold"
    return enqueue_job(study, user, PREDICT, f"{action} {names}"[:MAX_TITLE_LENGTH], params)


def _needs_segmenter(version: ModelVersion) -> bool:
    if not version.labels or version.model.task == Task.SEGMENTATION:
        return False
    if version.model.task == Task.CLASSIFICATION:
        return True
    return not create_regressor(version.method, version.settings).locates_regions


def _list_required_versions(version: ModelVersion) -> list[ModelVersion]:
    """Return `version`, and the study's active segmentation version if `version` takes regions as input."""
    segmenter = get_active_version(version.model.study, Task.SEGMENTATION) if _needs_segmenter(version) else None
    return [version, segmenter] if segmenter else [version]


def start_prediction(
    version: ModelVersion, user: User | None, image_ids: Sequence[int] | None = None, *, replace: bool = False
) -> Job:
    """Start a job that runs `version`, with the versions that it depends on, on `image_ids` or on every image.

    A stored result of `version` is reused. With `replace`, it becomes the image's current result.
    """
    study = version.model.study
    task = version.model.task
    versions = _list_required_versions(version)
    if task == Task.SEGMENTATION and (classifier := get_active_version(study, Task.CLASSIFICATION)):
        versions.append(classifier)
    return start_pipeline(
        study, user, versions, image_ids, replace=replace, use_tissue_threshold=task == Task.CLASSIFICATION
    )


def enqueue_new_image_predictions(
    study: Study,
    user: User | None,
    image_ids: Sequence[int],
    requested_version: ModelVersion | None,
    is_quick_check: bool,
) -> Job | None:
    """Run the production versions and `requested_version` on newly imported images. Return None if nothing applies.

    A quick check uses the newest version of a model that has none in production.
    """
    if is_quick_check:
        default_versions = list_active_versions(study)
    else:
        default_versions = list_versions(study, VersionReference.PRODUCTION)
    selected_versions = [version for version in default_versions if not version.input_names]
    if requested_version:
        selected_versions.append(requested_version)
    required_versions = [required for version in selected_versions for required in _list_required_versions(version)]
    if not required_versions and study.tissue_settings is None:
        return None
    return start_pipeline(study, user, list(dict.fromkeys(required_versions)), image_ids)
