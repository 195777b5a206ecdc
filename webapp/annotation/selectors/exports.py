"""Selects and loads the annotations that an export contains."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

from foodqc.formats.annotations.common import AnnotatedImage
from foodqc.formats.annotations.writing import make_unique_paths
from webapp.accounts.models import User
from webapp.annotation.models import Annotation
from webapp.annotation.selectors.annotations import list_visible_annotations
from webapp.annotation.selectors.regions import load_regions_by_annotation
from webapp.studies.models import Study
from webapp.studies.selectors.records import get_product_and_sample_names

_BATCH_SIZE = 50


class ExportEntry(NamedTuple):
    image_path: str
    annotation_id: int


def has_exportable_annotations(study: Study, user: User | None, include_unfinished: bool) -> bool:
    """Return whether `list_export_entries` would return anything."""
    annotations = list_visible_annotations(study, user)
    if annotations.filter(is_ground_truth=True).exists():
        return True
    return include_unfinished and annotations.filter(revision__gt=0).exists()


def list_export_entries(study: Study, user: User | None, include_unfinished: bool) -> list[ExportEntry]:
    """Return the ground truth of each image that `user` may see, ordered by path.

    With `include_unfinished`, an image without ground truth contributes its annotation with the most revisions.
    """
    rows = list_visible_annotations(study, user).values_list("image", "image__path", "pk")
    edited_rows = list(rows.filter(revision__gt=0).order_by("revision")) if include_unfinished else []
    entry_by_image = {
        image_id: ExportEntry(path, annotation_id)
        for image_id, path, annotation_id in [*edited_rows, *rows.filter(is_ground_truth=True)]
    }
    return sorted(entry_by_image.values())


def iter_annotated_images(study: Study, entries: Sequence[ExportEntry]) -> Iterator[AnnotatedImage]:
    """Yield each entry's image under a unique path, with its regions. Rows are loaded in batches."""
    paths = make_unique_paths([entry.image_path for entry in entries])
    path_by_annotation = {entry.annotation_id: path for entry, path in zip(entries, paths, strict=True)}
    label_names = study.get_label_names()
    for annotation_ids in batched(path_by_annotation, _BATCH_SIZE, strict=False):
        annotations = Annotation.objects.select_related("image__sample__product", "author").in_bulk(annotation_ids)
        regions = load_regions_by_annotation(annotation_ids, label_names)
        for annotation_id in annotation_ids:
            annotation = annotations[annotation_id]
            image = annotation.image
            product_name, sample_name = get_product_and_sample_names(image.sample)
            yield AnnotatedImage(
                file=replace(image.file, path=path_by_annotation[annotation_id]),
                width=image.width,
                height=image.height,
                regions=regions[annotation_id],
                px_per_mm=image.px_per_mm,
                product=product_name,
                sample=sample_name,
                split=image.split,
                author=annotation.author.name,
            )
