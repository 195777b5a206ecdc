"""The training and test examples of a regression model, from the study's present data or from a snapshot."""

from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from foodqc.learn.contracts import Regressor
from foodqc.learn.data import ModelInput
from foodqc.learn.evaluation.regression import compute_rater_error
from foodqc.learn.tasks.regression.training import validate_training_set
from webapp.annotation.models import Region
from webapp.registry.models import ModelVersion
from webapp.registry.selectors.examples import Example, build_image_example, list_labelled_examples
from webapp.registry.snapshots import RegressionRow, parse_snapshot
from webapp.studies.models import Attribute, Image, Rater, Sample


@dataclass
class RegressionDataset:
    training_examples: list[Example] = field(default_factory=list)
    test_examples: list[Example] = field(default_factory=list)
    """The examples of images marked `test`, and all other examples of their samples."""
    notes: list[str] = field(default_factory=list)

    @property
    def training_inputs(self) -> list[ModelInput]:
        return [example.model_input for example in self.training_examples]

    @property
    def training_values(self) -> np.ndarray:
        return np.array([example.value for example in self.training_examples])

    @property
    def rater_error(self) -> float | None:
        """The error between raters if any example has several, and otherwise between one rater's rounds."""
        scores_by_example = [
            [scores for rater_key, scores in example.ratings.items() if rater_key != Rater.CONSENSUS]
            for example in self.training_examples
        ]
        rater_means = [[fmean(scores) for scores in scores_by_rater] for scores_by_rater in scores_by_example]
        error_between_raters = compute_rater_error(rater_means)
        if error_between_raters is not None:
            return error_between_raters
        return compute_rater_error([scores for scores_by_rater in scores_by_example for scores in scores_by_rater])


def load_regression_dataset(attribute: Attribute, regressor: Regressor, rater: str = "") -> RegressionDataset:
    """Return the study's present examples of `attribute`. Raise `FoodQCError` if they are too few to train on."""
    images = list(attribute.study.images.select_related("sample__product"))
    examples = list_labelled_examples(attribute, regressor, images, rater)
    # Sorting by content makes the model independent of the order of import.
    examples.sort(key=lambda example: example.model_input.key)
    test_groups = {build_image_example(image).split_group for image in images if image.split == Image.Split.TEST}
    dataset = RegressionDataset(
        training_examples=[example for example in examples if example.split_group not in test_groups],
        test_examples=[example for example in examples if example.split_group in test_groups],
    )
    unlabelled_count = len(images) - len({example.image for example in examples})
    if unlabelled_count and not regressor.input_attributes:
        dataset.notes.append(
            f"{unlabelled_count} of {len(images)} photos have no value of {attribute}, and were left out."
        )
    sample_count = len({example.split_group for example in dataset.training_examples})
    validate_training_set(sample_count, dataset.training_values)
    return dataset


def build_snapshot_row(example: Example, estimate: float, fold: int | None) -> RegressionRow:
    """Return the snapshot row of `example`. `fold` is None for a test example."""
    sample = example.sample
    model_input = example.model_input
    return RegressionRow(
        image_id=example.image.pk if example.image else None,
        path=model_input.file.path,
        sha256=model_input.file.sha256,
        region_id=example.region_id,
        label=model_input.label,
        readings=model_input.readings,
        px_per_mm=model_input.px_per_mm,
        sample_id=sample.pk if sample else None,
        sample_key=model_input.sample,
        product=sample.product.name if sample and sample.product else "",
        true_value=example.value,
        ratings=list(example.ratings.items()),
        estimate=estimate,
        fold=fold,
    )


def load_snapshot_dataset(version: ModelVersion) -> RegressionDataset:
    """Return the examples as they were when `version` was trained, whatever has been changed or deleted since."""
    rows = parse_snapshot(version, RegressionRow)
    images = Image.with_deleted.in_bulk({row.image_id for row in rows})
    samples = Sample.with_deleted.select_related("product").in_bulk({row.sample_id for row in rows})
    regions = Region.objects.in_bulk({row.region_id for row in rows})
    dataset = RegressionDataset()
    for row in rows:
        if row.readings:
            model_input = ModelInput.from_readings(row.readings, row.path, row.sample_key)
        else:
            geometry = regions[row.region_id].shape if row.region_id else None
            model_input = ModelInput(images[row.image_id].file, row.sample_key, geometry, row.px_per_mm, row.label)
        example = Example(
            model_input,
            image=images.get(row.image_id),
            sample=samples.get(row.sample_id),
            region_id=row.region_id,
            value=row.true_value,
            ratings=dict(row.ratings),
        )
        examples = dataset.test_examples if row.is_test else dataset.training_examples
        examples.append(example)
    return dataset
