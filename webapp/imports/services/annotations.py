"""Importing annotation files. Regions go to a separate rater, so a member's annotations are never modified."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from foodqc import limits
from foodqc.errors import FoodQCError
from foodqc.formats.annotations import imagej
from foodqc.formats.annotations.common import ParsedAnnotation, ParsedShape
from foodqc.formats.annotations.masks import parse_class_names
from foodqc.formats.cells import make_name_key
from foodqc.io.files import File
from webapp.annotation.models import Annotation, AnnotationStatus, Region
from webapp.annotation.services.editing import build_region, commit_revision, lock_annotation
from webapp.annotation.services.labels import LabelResolver
from webapp.annotation.services.workflow import select_ground_truth
from webapp.core.formatting import format_count
from webapp.imports.planning import PlannedAnnotation
from webapp.imports.report import ImportReport
from webapp.imports.schemas import ImportOptions
from webapp.imports.selectors import ImageLookup
from webapp.jobs.runner import JobContext
from webapp.studies.models import Image, Rater, Study

_DEFAULT_AUTHOR = "Imported"
_DEFAULT_IMAGEJ_LABEL = "ImageJ region"

type _RegionKey = tuple[int, str]
"""The label id and the geometry as JSON. Regions with equal keys are duplicates."""


class _FileShapes(NamedTuple):
    path: str
    shapes: list[ParsedShape]


def import_annotations(
    context: JobContext,
    planned_annotations: Sequence[PlannedAnnotation],
    image_ids_by_file: dict[File, int],
    options: ImportOptions,
    report: ImportReport,
) -> None:
    """Store one submitted annotation for each image and author, each in its own transaction."""
    groups = _group_by_image_and_author(ImageLookup(context.study, image_ids_by_file), planned_annotations, report)
    empty_shape_counts: Counter[str] = Counter()
    for index, ((image, author), annotations) in enumerate(groups.items()):
        message = f"Reading the outlines of photo {index + 1:,} of {len(groups):,}"
        context.report_progress(0.6 + 0.4 * index / len(groups), message)
        shapes_by_file = _load_shapes(annotations, image, report)
        if not shapes_by_file:
            continue
        try:
            empty_shape_counts += _store_annotation(context, image, author, shapes_by_file, options, report)
        except FoodQCError as error:
            report.errors.append(f"{shapes_by_file[0].path}: {error}")
    report.empty_shape_count = empty_shape_counts.total()
    for path, count in empty_shape_counts.items():
        report.warnings.append(
            f"{path}: skipped {format_count(count, 'shape')} with no area in the photo, such as points and lines."
        )


def _group_by_image_and_author(
    images: ImageLookup, planned_annotations: Sequence[PlannedAnnotation], report: ImportReport
) -> dict[tuple[Image, str], list[ParsedAnnotation]]:
    groups = defaultdict(list)
    for annotation, image_file in planned_annotations:
        try:
            image = _get_annotated_image(images, annotation, image_file)
        except FoodQCError as error:
            report.errors.append(f"{annotation.source.path}: {str(error).rstrip('.')}.")
        else:
            groups[image, annotation.author or _DEFAULT_AUTHOR].append(annotation)
    return groups


def _get_annotated_image(images: ImageLookup, annotation: ParsedAnnotation, image_file: File | None) -> Image:
    if image_file:
        image = images.find_by_file(image_file)
        if image is None:
            raise FoodQCError(f"its photo {image_file.path} could not be imported")
        return image
    for reference in annotation.image_references:
        if image := images.find_by_reference(reference, posixpath.dirname(annotation.source.path)):
            return image
    raise FoodQCError(f"there is no photo “{annotation.image_references[0]}” in this import or in the study")


def _load_shapes(annotations: list[ParsedAnnotation], image: Image, report: ImportReport) -> list[_FileShapes]:
    shapes_by_file = []
    for annotation in annotations:
        try:
            shapes_by_file.append(
                _FileShapes(annotation.source.path, annotation.load_shapes(image.width, image.height))
            )
        except FoodQCError as error:
            report.errors.append(str(error))
    return shapes_by_file


def _build_regions(
    image: Image, shapes_by_file: list[_FileShapes], labels: LabelResolver
) -> tuple[dict[_RegionKey, Region], Counter[str]]:
    """Return the distinct unsaved regions, and the number of shapes without area by file path."""
    regions = {}
    empty_shape_counts: Counter[str] = Counter()
    for path, shapes in shapes_by_file:
        for label, geometry in shapes:
            region = build_region(image, 0, geometry)  # The label is set below, so that an empty shape creates none.
            if region is None:
                empty_shape_counts[path] += 1
                continue
            has_default_name = path.lower().endswith(".roi") and imagej.is_default_name(label)
            region.label = labels.resolve(_DEFAULT_IMAGEJ_LABEL if has_default_name else label)
            regions[region.label_id, region.geometry] = region
    return regions, empty_shape_counts


def _get_or_create_import_rater(study: Study, author: str) -> Rater:
    key = f"{make_name_key(author)} #import"  # The suffix distinguishes it from a member with the same name.
    rater, _ = study.raters.get_or_create(key=key, defaults={"name": author[: limits.NAME_LENGTH]})
    return rater


@transaction.atomic
def _store_annotation(
    context: JobContext,
    image: Image,
    author: str,
    shapes_by_file: list[_FileShapes],
    options: ImportOptions,
    report: ImportReport,
) -> Counter[str]:
    """Commit the shapes as a revision if they change anything. Return the number without area by file path."""
    context.study.acquire_lock()
    labels = LabelResolver(context.study, parse_class_names(options.labels))
    regions, empty_shape_counts = _build_regions(image, shapes_by_file, labels)
    rater = _get_or_create_import_rater(context.study, author)
    # A file with no shapes states that the image has no regions. A file with only points and lines does not.
    if empty_shape_counts and not regions:
        return empty_shape_counts
    annotation, _ = Annotation.objects.get_or_create(
        image=image, author=rater, defaults={"status": AnnotationStatus.SUBMITTED, "submitted_at": timezone.now()}
    )
    lock_annotation(annotation)
    stored_rows = annotation.get_regions().values_list("label", "geometry", "uid")
    stored_uids = {(label_id, geometry): uid for label_id, geometry, uid in stored_rows}
    added_regions = [region for key, region in regions.items() if key not in stored_uids]
    removed_uids = [uid for key, uid in stored_uids.items() if key not in regions] if options.replace else []
    is_first_revision = annotation.revision == 0
    if added_regions or removed_uids or is_first_revision:
        summary = f"Imported from {shapes_by_file[0].path}"
        commit_revision(annotation, context.user, removed_uids, added_regions, summary)
        select_ground_truth(image)
        report.added_counts.update(
            {"outlined photo": int(is_first_revision), "region": len(added_regions), "label": labels.created_count}
        )
        report.updated_count += len(removed_uids)
    return empty_shape_counts
