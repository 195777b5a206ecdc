"""Training a regression model on a study's scores or readings."""

from typing import NamedTuple

import numpy as np

from foodqc.learn.evaluation.regression import compute_holdout_metrics
from foodqc.learn.provenance import Provenance
from foodqc.learn.registry import create_regressor
from foodqc.learn.tasks.regression.model import Estimate as PredictedValue
from foodqc.learn.tasks.regression.model import RegressionModel
from foodqc.learn.tasks.regression.training import train_regressor
from webapp.core.formatting import format_count
from webapp.registry.models import Estimate, ModelVersion, TrainingOverlap
from webapp.registry.selectors.examples import Example
from webapp.registry.selectors.regression_dataset import (
    build_snapshot_row,
    load_regression_dataset,
    load_snapshot_dataset,
)
from webapp.registry.selectors.targets import get_attribute_by_id
from webapp.registry.services.inference.results import build_estimate
from webapp.registry.services.model_files import load_typed_model
from webapp.registry.services.training.trainer import Trainer, TrainingResult


class EvaluatedExample(NamedTuple):
    example: Example
    prediction: PredictedValue
    fold: int | None
    """The fold in which it was held out, or None for a test example."""


class RegressionTrainer(Trainer):
    """Cross-validates by sample, and stores each example's held-out or test estimate."""

    evaluated_examples: list[EvaluatedExample]

    def train_model(self) -> TrainingResult:
        regressor = create_regressor(self.params.method, self.params.settings)
        attribute = get_attribute_by_id(self.job_context.study, self.params.attribute_id)
        if self.repeated_version:
            dataset = load_snapshot_dataset(self.repeated_version)
            bounds = self.repeated_version.parsed_provenance.bounds
        else:
            dataset = load_regression_dataset(attribute, regressor, self.params.rater)
            bounds = (attribute.minimum, attribute.maximum)
        examples = dataset.training_examples
        self.job_context.write_log(f"Training on {format_count(len(examples), 'example')}.")
        self.run_context.ratings = {
            example.model_input.key: [score for scores in example.ratings.values() for score in scores]
            for example in examples
        }
        self.run_context.notes += dataset.notes

        result = train_regressor(
            regressor, dataset.training_inputs, dataset.training_values, self.run_context, bounds, dataset.rater_error
        )
        self.evaluated_examples = list(
            map(EvaluatedExample, examples, result.held_out_estimates, result.folds.tolist(), strict=True)
        )
        folds = [(example.model_input.key, float(example.value), fold) for example, _, fold in self.evaluated_examples]

        if test_examples := dataset.test_examples:
            test_inputs = [example.model_input for example in test_examples]
            predictions = result.model.predict(test_inputs, self.run_context.create_subcontext(1, 1))
            result.evaluation.test = compute_holdout_metrics(
                np.array([example.value for example in test_examples]),
                np.array([prediction.value for prediction in predictions]),
                len({example.image for example in test_examples}),
            )
            for example, prediction in zip(test_examples, predictions, strict=True):
                self.evaluated_examples.append(EvaluatedExample(example, prediction, fold=None))

        return TrainingResult(
            model=result.model,
            evaluation=result.evaluation,
            snapshot=[
                build_snapshot_row(example, prediction.value, fold)
                for example, prediction, fold in self.evaluated_examples
            ],
            labels=sorted({example.model_input.label for example in examples} - {""}),
            fold_signature=repr(folds),
            task_provenance=Provenance(bounds=bounds),
        )

    def run_trial_prediction(self, version: ModelVersion) -> None:
        model_input = self.evaluated_examples[0].example.model_input
        load_typed_model(version, RegressionModel).predict([model_input], self.run_context.create_subcontext(1, 1))

    def store_results(self, version: ModelVersion) -> None:
        estimates = (
            build_estimate(
                version, example, prediction, TrainingOverlap.NEW if fold is None else TrainingOverlap.HELD_OUT
            )
            for example, prediction, fold in self.evaluated_examples
            if example.image
        )
        Estimate.objects.bulk_create(estimates, batch_size=1000)
