"""A study's ground-truth annotations as training data for segmenters and classifiers. Drafts are never included."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from foodqc.learn.contracts import Task
from foodqc.learn.data import ModelInput
from foodqc.learn.tasks.classification.training import check_classifier_trainable
from foodqc.learn.tasks.segmentation.training import AnnotatedImage, check_segmenter_trainable
from foodqc.regions.labels import UNCLASSIFIED_LABEL
from foodqc.regions.shapes import LabelledGeometry, from_json_coordinates
from webapp.annotation.models import Annotation, Region
from webapp.registry.snapshots import AnnotationRow
from webapp.studies.models import Image, Study
from webapp.studies.presets import STUDY_TEMPLATES


def list_annotation_rows(study: Study) -> list[AnnotationRow]:
    """Return a snapshot row for each ground-truth annotation, ordered by image hash.

    Images marked `test`, and the other images of their samples, have no fold. All others have fold 0.
    """
    test_sample_ids = set(study.images.filter(split=Image.Split.TEST).values_list("sample", flat=True)) - {None}
    annotations = Annotation.objects.filter(image__study=study, image__deletion=None, is_ground_truth=True)
    rows = []
    for annotation in annotations.select_related("image__sample").order_by("image__sha256"):
        image = annotation.image
        is_test = image.split == Image.Split.TEST or image.sample_id in test_sample_ids
        rows.append(
            AnnotationRow(
                image_id=image.pk,
                path=image.path,
                sha256=image.sha256,
                sample_id=image.sample_id,
                sample_key=image.to_model_input().sample,
                px_per_mm=image.px_per_mm,
                annotation_id=annotation.pk,
                revision=annotation.revision,
                fold=None if is_test else 0,
            )
        )
    return rows


def get_training_label_names(study: Study, task: str) -> dict[int, str]:
    """Return, by label ID, the name under which a model for `task` learns each label that is not archived.

    For classification, the name of the unclassified label is blank.
    """
    if task == Task.SEGMENTATION:
        names_by_key: Mapping[str, str] = STUDY_TEMPLATES[study.template].segmentation_labels
    else:
        names_by_key = {UNCLASSIFIED_LABEL: ""}
    return {label.pk: names_by_key.get(label.key, label.name) for label in study.labels.filter(archived=False)}


def validate_annotated_samples(study: Study, task: Task) -> None:
    """Raise `FoodQCError` if too few samples of `study` are annotated to train for `task`."""
    training_rows = [row for row in list_annotation_rows(study) if not row.is_test]
    samples_by_annotation = {row.annotation_id: row.sample_key or row.sha256 for row in training_rows}
    label_names = get_training_label_names(study, task)
    regions = Region.objects.filter(annotation__is_ground_truth=True, label__in=label_names, removed_in_revision=None)
    samples_by_label: dict[str, set[str]] = defaultdict(set)
    for annotation_id, label_id in regions.order_by().values_list("annotation", "label").distinct():
        if annotation_id in samples_by_annotation and label_names[label_id]:
            samples_by_label[label_names[label_id]].add(samples_by_annotation[annotation_id])
    if task == Task.SEGMENTATION:
        samples_with_regions = set().union(*samples_by_label.values())
        check_segmenter_trainable(len(set(samples_by_annotation.values())), len(samples_with_regions))
    else:
        check_classifier_trainable(samples_by_label)


def load_annotated_images(rows: Sequence[AnnotationRow], label_names: Mapping[int, str]) -> list[AnnotatedImage]:
    """Return the image of each row with the regions, at the row's revision, whose label is in `label_names`."""
    images = Image.with_deleted.in_bulk({row.image_id for row in rows})
    annotated_images = []
    for row in rows:
        image = images[row.image_id]
        queryset = Annotation(pk=row.annotation_id).get_regions(row.revision).filter(label__in=label_names)
        stored_regions = list(queryset.values_list("label", "geometry"))
        geometries = from_json_coordinates([coordinates for _, coordinates in stored_regions])
        regions = [
            LabelledGeometry(label_names[label_id], geometry)
            for (label_id, _), geometry in zip(stored_regions, geometries, strict=True)
        ]
        model_input = ModelInput(image.file, row.sample_key, px_per_mm=row.px_per_mm)
        annotated_images.append(AnnotatedImage(model_input, regions, image.width, image.height))
    return annotated_images
