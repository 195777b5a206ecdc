"""Importing images. Files with the same content become one image."""

from collections.abc import Sequence
from functools import partial
from itertools import batched

from django.db import transaction

from foodqc.errors import FoodQCError
from foodqc.formats.naming import NamingPattern
from foodqc.imaging.read import read_image
from foodqc.io.files import File
from foodqc.io.paths import validate_path_length
from foodqc.parallel import map_in_threads
from webapp.core import storage
from webapp.imports.report import ImportReport
from webapp.imports.schemas import ImportOptions
from webapp.jobs.runner import JobContext
from webapp.studies import renditions
from webapp.studies.models import Image, ImagePath
from webapp.studies.services.resolver import RecordResolver

_BATCH_SIZE = 200


def import_images(
    context: JobContext, files: Sequence[File], options: ImportOptions, report: ImportReport
) -> dict[File, int]:
    """Store `files`, and return the image id of each valid one. Each batch is committed, so an interruption keeps it."""
    existing_hashes = set(context.study.images.values_list("sha256", flat=True))
    store_file = partial(_store_file, context, options, existing_hashes, report)
    image_ids_by_file: dict[File, int] = {}
    for batch_index, batch in enumerate(batched(files, _BATCH_SIZE, strict=False)):
        unsaved_images = {}
        for index, (file, outcome) in enumerate(map_in_threads(store_file, batch), start=batch_index * _BATCH_SIZE):
            context.report_progress(0.5 * index / len(files), f"Reading photo {index + 1:,} of {len(files):,}")
            if isinstance(outcome, FoodQCError):
                report.errors.append(str(outcome))
            else:
                unsaved_images[file] = outcome
        image_ids_by_file |= _save_batch(context, unsaved_images, options, report)
    return image_ids_by_file


def _store_file(
    context: JobContext, options: ImportOptions, existing_hashes: set[str], report: ImportReport, file: File
) -> Image:
    """Write the original and a thumbnail to storage, and return an unsaved image. This runs in a worker thread.

    A duplicate is not decoded, but it repairs its stored original if that is missing or modified.
    """
    validate_path_length(file.path)
    data = file.read()
    loaded_file = File.from_bytes(file.path, data)
    sha256 = file.expected_sha256 or loaded_file.sha256
    image = Image(study=context.study, created_by=context.user, path=file.path, sha256=sha256)
    if sha256 not in existing_hashes:
        decoded = read_image(loaded_file, max_size_px=renditions.THUMBNAIL_SIZE_PX, stretch=True)
        image.width = decoded.width
        image.height = decoded.height
        image.white_level = decoded.white_level
        image.size_bytes = len(data)
        image.px_per_mm = options.px_per_mm or context.study.px_per_mm
        storage.write_file(image.original_storage_name, data)
        renditions.store_thumbnail(image, decoded.rgb)
    elif storage.read_file(image.original_storage_name) != data:
        storage.write_file(image.original_storage_name, data)
        report.warnings.append(f"The stored copy of {file.path} was missing or changed, and is replaced.")
    return image


@transaction.atomic
def _save_batch(
    context: JobContext, unsaved_images: dict[File, Image], options: ImportOptions, report: ImportReport
) -> dict[File, int]:
    """Insert the new images, assign those without a sample to one, and return the image id of each file."""
    resolver = RecordResolver(context.study, context.user)
    saved_images = _insert_new_images(context, unsaved_images, report)
    pattern = NamingPattern(options.naming)
    for file, image in saved_images.items():
        if image.sample_id is not None:
            continue
        names = options.names or pattern.match_path(file.path)
        try:
            if names is None:
                raise FoodQCError("its name does not match the pattern")
            resolver.assign_image_to_sample(image, names.product, names.sample)
        except FoodQCError as error:
            report.errors.append(f"{file.path} was added without a sample: {error}.")
    resolver.save()
    report.added_counts += resolver.created_counts
    return {file: image.pk for file, image in saved_images.items()}


def _insert_new_images(
    context: JobContext, unsaved_images: dict[File, Image], report: ImportReport
) -> dict[File, Image]:
    """Return the saved image of each file. A duplicate under another path adds that path as an alias."""
    hashes = [image.sha256 for image in unsaved_images.values()]
    images_by_hash = {image.sha256: image for image in context.study.images.filter(sha256__in=hashes)}
    new_images = []
    aliases = []
    for file, image in unsaved_images.items():
        original = images_by_hash.setdefault(image.sha256, image)
        if original is image:
            new_images.append(image)
        elif original.path != file.path:
            aliases.append(ImagePath(image=original, path=file.path))
            report.warnings.append(f"{file.path} is a copy of {original.path}.")
    Image.objects.bulk_create(new_images)
    ImagePath.objects.bulk_create(aliases, ignore_conflicts=True)
    report.added_counts["photo"] += len(new_images)
    report.duplicate_count += len(unsaved_images) - len(new_images)
    return {file: images_by_hash[image.sha256] for file, image in unsaved_images.items()}
