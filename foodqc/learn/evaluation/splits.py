"""Data splits that keep all inputs of a sample on one side."""

from collections.abc import Sequence

import numpy as np

from foodqc.learn.data import ModelInput

_VALIDATION_FOLD_COUNT = 5


def index_samples(inputs: Sequence[ModelInput]) -> np.ndarray:
    """Return each input's sample index, counted from 0. Inputs without a sample are grouped by their image."""
    indices: dict[str, int] = {}
    sample_keys = (model_input.sample or model_input.file.sha256 for model_input in inputs)
    return np.array([indices.setdefault(key, len(indices)) for key in sample_keys])


def assign_folds(sample_indices: np.ndarray, values: np.ndarray, fold_count: int, seed: int) -> np.ndarray:
    """Return each input's fold, stratified by the mean of `values` in its sample.

    Samples are sorted by mean value and taken `fold_count` at a time. Each fold receives one sample of each such stratum,
    with the largest sample going to the smallest fold, so that folds match in both range and size.
    """
    rng = np.random.default_rng(seed)
    sample_sizes = np.bincount(sample_indices)
    sample_count = len(sample_sizes)
    sample_means = np.bincount(sample_indices, values) / sample_sizes
    order = np.lexsort((rng.random(sample_count), sample_means))
    sample_folds = np.zeros(sample_count, int)
    fold_sizes = np.zeros(min(fold_count, sample_count))
    for start in range(0, sample_count, len(fold_sizes)):
        stratum = order[start : start + len(fold_sizes)]
        stratum = stratum[np.lexsort((rng.random(len(stratum)), -sample_sizes[stratum]))]
        sample_folds[stratum] = np.argsort(fold_sizes, kind="stable")[: len(stratum)]
        fold_sizes[sample_folds[stratum]] += sample_sizes[stratum]
    return sample_folds[sample_indices]


def select_validation_mask(inputs: Sequence[ModelInput], values: np.ndarray, seed: int) -> np.ndarray:
    """Return a boolean mask over `inputs` that selects about a fifth of the samples, for early stopping or testing."""
    return assign_folds(index_samples(inputs), values, _VALIDATION_FOLD_COUNT, seed) == 0
