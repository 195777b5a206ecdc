"""Building the inputs of a regression method from a study: whole images, single regions or a sample's readings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.formats.cells import make_name_key
from foodqc.learn.contracts import Regressor
from foodqc.learn.data import ModelInput
from foodqc.learn.tasks.regression.model import RegressionModel
from webapp.annotation.models import Annotation, Region
from webapp.registry.models import Estimate, RegionPrediction
from webapp.studies.models import Attribute, Image, Sample, Study
from webapp.studies.selectors.values import compute_consensus, compute_image_values, compute_sample_values, load_ratings


@dataclass
class Example:
    """A model input with the records that it came from and, for training, its target value."""

    model_input: ModelInput
    image: Image | None
    """None for the readings of a sample that has no image."""
    sample: Sample | None
    region_id: int | None = None
    value: float = np.nan
    ratings: dict[str, list[float]] = field(default_factory=dict)
    """The scores behind `value`, by rater key."""
    region_prediction_id: int | None = None
    """Set, with `region_index`, when a model segmented the region."""
    region_index: int | None = None

    @property
    def split_group(self) -> str:
        """Equal for examples that must stay on the same side of the split into training and test data."""
        return f"sample {self.sample.pk}" if self.sample else self.model_input.file.sha256


def build_image_example(image: Image, region: Region | None = None) -> Example:
    """Return the example, without a value, for the whole of `image` or for its annotated `region`."""
    if region is None:
        return Example(image.to_model_input(), image, image.sample)
    model_input = replace(image.to_model_input(), region=region.shape, label=region.label.name)
    return Example(model_input, image, image.sample, region.pk)


def _make_input_key(name: str) -> str:
    """Return a key under which the input name `L` matches an attribute called `L*`."""
    return make_name_key(name).rstrip("*")


def _compute_values_by_sample(attribute: Attribute, images: Iterable[Image]) -> dict[int, float]:
    """Return each sample's reading of `attribute`, or the mean score of those of its images that are in `images`."""
    if attribute.kind == Attribute.Kind.READING:
        return compute_sample_values(attribute)
    values_by_image = compute_image_values(attribute)
    scores_by_sample = defaultdict(list)
    for image in images:
        if image.sample_id and image.pk in values_by_image:
            scores_by_sample[image.sample_id].append(values_by_image[image.pk])
    return {sample_id: fmean(scores) for sample_id, scores in scores_by_sample.items()}


def _list_reading_examples(study: Study, input_names: Sequence[str], images: Sequence[Image]) -> list[Example]:
    """Return one example, without a value, for each sample that has a value of every attribute in `input_names`."""
    attributes_by_key = {attribute.key.rstrip("*"): attribute for attribute in study.attributes.all()}
    missing_names = [name for name in input_names if _make_input_key(name) not in attributes_by_key]
    if missing_names:
        raise FoodQCError(
            f"This method needs readings of {', '.join(input_names)}, "
            f"and the study has no attribute “{missing_names[0]}”."
        )
    columns = [_compute_values_by_sample(attributes_by_key[_make_input_key(name)], images) for name in input_names]
    images_by_sample = {image.sample_id: image for image in images}
    examples = []
    for sample in study.samples.select_related("product"):
        if all(sample.pk in column for column in columns):
            readings = [column[sample.pk] for column in columns]
            model_input = ModelInput.from_readings(readings, str(sample), str(sample.pk))
            examples.append(Example(model_input, images_by_sample.get(sample.pk), sample))
    return examples


def _list_scored_examples(attribute: Attribute, images: Sequence[Image], rater: str) -> list[Example]:
    """Return the scored regions if most scores of `attribute` are of regions, and otherwise the scored images."""
    ratings = load_ratings(attribute)
    if rater:
        rater_key = make_name_key(rater)
        ratings = {unit: {rater_key: scores[rater_key]} for unit, scores in ratings.items() if rater_key in scores}
        if not ratings:
            raise FoodQCError(f"“{rater}” has given no scores of {attribute}.")
    scored_region_count = sum(region_id is not None for _, region_id in ratings)
    uses_regions = 2 * scored_region_count > len(ratings)
    regions_by_id = {}
    if uses_regions:
        regions = Region.objects.filter(pk__in=attribute.scores.values("region")).select_related("label")
        regions_by_id = {region.pk: region for region in regions}

    images_by_id = {image.pk: image for image in images}
    examples = []
    for (image_id, region_id), scores in ratings.items():
        if (region_id is not None) == uses_regions and image_id in images_by_id:
            region = None if region_id is None else regions_by_id.get(region_id)
            example = build_image_example(images_by_id[image_id], region)
            examples.append(replace(example, value=compute_consensus(scores), ratings=scores))
    return examples


def list_labelled_examples(
    attribute: Attribute, regressor: Regressor, images: Sequence[Image], rater: str = ""
) -> list[Example]:
    """Return the inputs of `regressor` that have a value of `attribute`. A blank `rater` uses all raters' scores."""
    input_names = regressor.input_attributes
    if input_names:
        if attribute.key.rstrip("*") in map(_make_input_key, input_names):
            raise FoodQCError(f"{attribute} is one of this method's own inputs, so it cannot be the target.")
        values_by_sample = _compute_values_by_sample(attribute, images)
        return [
            replace(example, value=values_by_sample[example.sample.pk])
            for example in _list_reading_examples(attribute.study, input_names, images)
            if example.sample and example.sample.pk in values_by_sample
        ]
    if attribute.kind == Attribute.Kind.READING:
        values_by_image = compute_image_values(attribute)
        return [
            replace(build_image_example(image), value=values_by_image[image.pk])
            for image in images
            if image.pk in values_by_image
        ]
    return _list_scored_examples(attribute, images, rater)


def _list_region_examples(images: Sequence[Image], label_names: Mapping[int, str]) -> list[Example]:
    """Return the regions with a label in `label_names`, from the ground truth or else the current prediction."""
    images_by_id = {image.pk: image for image in images}
    ground_truths = Annotation.objects.filter(image__in=images, is_ground_truth=True)
    regions = Region.objects.filter(annotation__in=ground_truths, removed_in_revision=None, label__in=label_names)
    examples = [
        build_image_example(images_by_id[region.annotation.image_id], region)
        for region in regions.select_related("label", "annotation")
    ]
    predictions = RegionPrediction.objects.filter(image__in=images, is_current=True)
    for prediction in predictions.exclude(image__in=ground_truths.values("image")):
        image = images_by_id[prediction.image_id]
        for index, region in enumerate(prediction.parse_regions()):
            if region.label_id in label_names:
                model_input = replace(
                    image.to_model_input(), region=region.geometry, label=label_names[region.label_id]
                )
                examples.append(
                    Example(model_input, image, image.sample, region_prediction_id=prediction.pk, region_index=index)
                )
    return examples


def list_inference_examples(
    study: Study, images: Sequence[Image], model: RegressionModel, label_names: Mapping[int, str]
) -> list[Example]:
    """Return what `model` estimates in `images`. `label_names` has its training labels' names by ID."""
    input_names = model.regressor.input_attributes
    if input_names:
        sample_images = list(study.images.filter(sample__in=[image.sample_id for image in images]))
        examples_by_sample = {
            example.sample: example for example in _list_reading_examples(study, input_names, sample_images)
        }
        return [
            replace(examples_by_sample[image.sample], image=image)
            for image in images
            if image.sample in examples_by_sample
        ]
    if model.regressor.locates_regions or not label_names:
        return [
            Example(model_input, image, image.sample)
            for image in images
            for model_input in model.build_inputs(image.to_model_input())
        ]
    return _list_region_examples(images, label_names)


def get_estimate_input(estimate: Estimate) -> ModelInput:
    """Return the image or region from which `estimate` was computed."""
    model_input = replace(build_image_example(estimate.image, estimate.region).model_input, label=estimate.label)
    if estimate.region_prediction is None or estimate.region_index is None:
        return model_input
    region = estimate.region_prediction.parse_regions()[estimate.region_index]
    return replace(model_input, region=region.geometry)
