"""The accuracy of `auto` and the papers' methods on public data, with interval coverage, a null test and novelty flags.

python -m benchmarks.accuracy [method ...]
"""

import csv
import resource
import sys
import time
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from benchmarks.common import DATA_DIRECTORY, print_table
from foodqc.io.files import File
from foodqc.learn.data import ModelInput, RunContext
from foodqc.learn.registry import create_regressor
from foodqc.learn.tasks.regression.model import Bounds
from foodqc.learn.tasks.regression.training import cross_validate, train_regressor

BOUNDS_BY_DATASET = {
    "beef-marbling-levels": {"marbling_level": (0, 7)},
    "beet-panel-scores": {"panel_mean": (0, 100)},
    "pork-marbling": {"marbling_pct": (0, 100)},
    "tomato-brix": {"a": (None, None), "mass_g": (0, None), "brix": (0, None)},
}
PAPER_METHODS = ["texture-svr", "resnet18-head", "shallow-cnn"]
CHECK_COLUMNS = ["Seconds", "Verdict", "With shuffled labels", "Covered", "Own flagged", "Others flagged"]


@dataclass(frozen=True)
class Problem:
    """One target of one data set."""

    dataset_name: str
    target: str
    inputs: list[ModelInput]
    values: np.ndarray
    bounds: Bounds

    @property
    def title(self):
        return f"{self.dataset_name}, {self.target}"


def load_problems(dataset_name):
    directory = DATA_DIRECTORY / dataset_name
    with (directory / "labels.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    inputs = [ModelInput(File.from_disk(directory / row["image"]), row["sample"]) for row in rows]
    return [
        Problem(dataset_name, target, inputs, np.array([float(row[target]) for row in rows]), bounds)
        for target, bounds in BOUNDS_BY_DATASET[dataset_name].items()
    ]


def measure_held_out_rates(problem, folds, context):
    """Repeat the whole training, with calibration, without each fold. Return the fractions covered and flagged."""
    covered_count = 0
    flagged_count = 0
    for fold in np.unique(folds):
        test_mask = folds == fold
        training_inputs = list(compress(problem.inputs, ~test_mask))
        method = create_regressor("auto")
        model = train_regressor(method, training_inputs, problem.values[~test_mask], context, problem.bounds).model
        estimates = model.predict(list(compress(problem.inputs, test_mask)), context)
        for value, estimate in zip(problem.values[test_mask], estimates, strict=True):
            covered_count += estimate.low <= value <= estimate.high
            flagged_count += estimate.unfamiliar
    return covered_count / len(problem.inputs), flagged_count / len(problem.inputs)


def evaluate_auto(problem, context):
    """Return the training result, and the cells of `CHECK_COLUMNS` but the last."""
    start_time = time.perf_counter()
    result = train_regressor(create_regressor("auto"), problem.inputs, problem.values, context, problem.bounds)
    seconds = time.perf_counter() - start_time
    print(f"{problem.title}: MAE {result.evaluation.metrics.mae:.3g} in {seconds:.0f} s", file=sys.stderr, flush=True)
    shuffled_values = np.random.default_rng(0).permutation(problem.values)
    null_result = train_regressor(create_regressor("auto"), problem.inputs, shuffled_values, context)
    rates = [f"{rate:.0%}" for rate in measure_held_out_rates(problem, result.folds, context)]
    return result, [round(seconds), result.evaluation.verdict, null_result.evaluation.verdict, *rates]


def measure_mae(method_name, problem, context):
    method = create_regressor(method_name)
    context = replace(context, time_budget_minutes=0.5)
    method.prepare_inputs(problem.inputs, context)
    predictions = cross_validate(method, problem.inputs, problem.values, context, problem.bounds).predictions
    return float(np.abs(predictions - problem.values).mean())


def main(method_names):
    context = RunContext()
    problems = [problem for dataset_name in BOUNDS_BY_DATASET for problem in load_problems(dataset_name)]
    inputs_by_dataset = {problem.dataset_name: problem.inputs for problem in problems}
    results, check_cells = zip(*(evaluate_auto(problem, context) for problem in problems), strict=True)

    # The other data sets are predicted after all training, so that cached features do not shorten the timings.
    check_rows = []
    for problem, result, cells in zip(problems, results, check_cells, strict=True):
        other_names = [name for name in inputs_by_dataset if name != problem.dataset_name]
        other_inputs = [model_input for name in other_names for model_input in inputs_by_dataset[name]]
        flagged_rate = np.mean([estimate.unfamiliar for estimate in result.model.predict(other_inputs, context)])
        check_rows.append([problem.title, *cells, f"{flagged_rate:.0%}"])
    print_table(["Set and target", *CHECK_COLUMNS], check_rows)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB\n")

    error_rows = []
    for problem, result in zip(problems, results, strict=True):
        method_errors = [measure_mae(name, problem, context) for name in method_names]
        error_rows.append(
            [problem.title, result.evaluation.baseline.mae, result.evaluation.metrics.mae, *method_errors]
        )
        print(error_rows[-1], file=sys.stderr, flush=True)
    print_table(["Set and target", "Mean baseline", "`auto`", *(f"`{name}`" for name in method_names)], error_rows)


if __name__ == "__main__":
    main(sys.argv[1:] or PAPER_METHODS)
