"""The scores of a descriptive panel."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from foodqc.stats.anova import compute_cell_means


@dataclass(frozen=True)
class Factor:
    """A categorical column."""

    names: list[str]
    indices: np.ndarray
    """For each row, the index of its level in `names`."""

    @classmethod
    def from_labels(cls, labels: Iterable[str]) -> Self:
        """Encode one label per row. Levels keep the order of their first appearance."""
        levels: dict[str, int] = {}
        indices = np.array([levels.setdefault(label, len(levels)) for label in labels], int)
        return cls(list(levels), indices)

    @property
    def labels(self) -> list[str]:
        """The level's name for each row."""
        return [self.names[index] for index in self.indices]


@dataclass(frozen=True)
class Observations:
    """The non-missing scores of one attribute, as parallel arrays."""

    product_indices: np.ndarray
    assessor_indices: np.ndarray
    replicate_indices: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class PanelScores:
    """A table with one row for each serving."""

    assessors: Factor
    products: Factor
    replicates: Factor
    attributes: list[str]
    values: np.ndarray
    """Rows × attributes; NaN for a missing score."""

    def get_observations(self, attribute_index: int) -> Observations:
        """Return the rows that have a score for the attribute."""
        has_score = ~np.isnan(self.values[:, attribute_index])
        return Observations(
            product_indices=self.products.indices[has_score],
            assessor_indices=self.assessors.indices[has_score],
            replicate_indices=self.replicates.indices[has_score],
            values=self.values[has_score, attribute_index],
        )

    @cached_property
    def cell_means(self) -> np.ndarray:
        """Attributes × products × assessors means over the replicates; NaN for an empty cell."""
        shape = (len(self.products.names), len(self.assessors.names))
        columns = map(self.get_observations, range(len(self.attributes)))
        return np.stack(
            [
                compute_cell_means(column.product_indices, column.assessor_indices, column.values, shape)
                for column in columns
            ]
        )
