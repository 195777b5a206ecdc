"""Selection of a classifier's training rows. A blank label marks an unclassified region."""

from collections.abc import Sequence

import numpy as np


def list_classes(labels: Sequence[str]) -> list[str]:
    """Return the distinct non-blank `labels`, sorted."""
    return sorted(set(labels) - {""})


def sample_labelled_indices(labels: Sequence[str], max_count: int, seed: int) -> np.ndarray:
    """Return the indices of up to `max_count` non-blank `labels`, in random order."""
    return np.random.default_rng(seed).permutation(np.flatnonzero(np.array(labels) != ""))[:max_count]
