"""Queries about uploads, and about the images that imported files refer to."""

from functools import cached_property

from django.db.models import QuerySet

from foodqc.formats.bundle import Bundle
from foodqc.io.files import File
from foodqc.io.paths import PathIndex
from webapp.core.queries import build_count_subquery
from webapp.imports.models import StagedFile, Upload
from webapp.studies.models import Image, ImagePath, Study


def list_pending_uploads(study: Study) -> QuerySet[Upload]:
    """Return the non-empty uploads whose import has not started, annotated with `file_count`."""
    uploads = study.uploads.filter(job=None, for_panel=False)
    file_count = build_count_subquery(StagedFile.objects.all(), "upload")
    return uploads.annotate(file_count=file_count).filter(file_count__gt=0)


def list_untiled_images(study: Study, after_image_id: int = 0) -> QuerySet[Image]:
    """Return the images that have no tiles and an id above `after_image_id`, in order of id."""
    return study.images.filter(tiled=False, pk__gt=after_image_id).order_by("pk")


def list_all_image_hashes(study: Study) -> set[str]:
    """Return the SHA-256 of every image of `study`, including deleted ones."""
    return set(Image.with_deleted.filter(study=study).values_list("sha256", flat=True))


def open_upload(upload: Upload) -> Bundle:
    """Return the files of `upload`. Use the result as a context manager."""
    return Bundle(staged_file.file for staged_file in upload.files.all())


class ImageLookup:
    """Finds a study's images by file in the current import, or by any path that they were imported under.

    It returns one instance for each image, so that unsaved edits accumulate on it.
    """

    def __init__(self, study: Study, image_ids_by_file: dict[File, int]) -> None:
        self._study = study
        self._image_ids_by_file = image_ids_by_file
        self._images_by_id = {image.pk: image for image in study.images.all()}

    def find_by_file(self, file: File) -> Image | None:
        """Return the image that `file` was imported as, or None if it was rejected."""
        image_id = self._image_ids_by_file.get(file)
        return None if image_id is None else self._images_by_id[image_id]

    def find_by_reference(self, reference: str, base_directory: str) -> Image | None:
        """Return the image that `reference` identifies, as `PathIndex.resolve_reference` does."""
        return self._path_index.resolve_reference(reference, base_directory)

    @cached_property
    def _path_index(self) -> PathIndex[Image]:
        entries = [(image.path, image) for image in self._images_by_id.values()]
        aliases = ImagePath.objects.filter(image__study=self._study, image__deletion=None).values_list("path", "image")
        # An alias may belong to an image that another import added after `_images_by_id` was loaded.
        entries += [(path, self._images_by_id[pk]) for path, pk in aliases if pk in self._images_by_id]
        return PathIndex(entries)
