"""Cubist and M5: fitted by the GPL `cubist` package, and stored as arrays of rules that NumPy evaluates."""

import re
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.learn.stored_schema import StoredField, StoredFields, register_serializable

if TYPE_CHECKING:
    from cubist import Cubist


def run_cubist(features: np.ndarray, values: np.ndarray, committee_count: int, neighbour_count: int = 0) -> "Cubist":
    """Return a fitted `cubist.Cubist`. A `neighbour_count` of 0 turns off the nearest-neighbour correction."""
    try:
        from cubist import Cubist
    except ImportError:
        raise FoodQCError("M5 and Cubist need a GPL package. To use them, run: pip install cubist") from None
    model = Cubist(n_committees=committee_count, neighbors=neighbour_count or None, random_state=0)
    return model.fit(features.astype(float), values)


def _parse_fields(line: str) -> list[tuple[str, str]]:
    """Return the `name="value"` pairs of one line of Cubist's model text. Names can repeat."""
    return re.findall(r'(\w+)="([^"]*)"', line)


def _parse_column(attribute: str) -> int:
    return int(attribute.removeprefix("var"))


@register_serializable("rule-committees")
@dataclass
class RuleCommittees:
    """Committees of rules. A rule is a box in feature space with a linear model whose output is clipped."""

    stored_fields: ClassVar[StoredFields] = (
        StoredField("committee_indices"),
        StoredField("boxes"),
        StoredField("coefficients"),
        StoredField("rule_limits"),
        StoredField("default_value"),
        StoredField("limits"),
    )

    committee_indices: np.ndarray
    """For each rule, the committee that it belongs to."""
    boxes: np.ndarray
    """Rules × features × 2. A rule applies where `lower < feature <= upper` for every feature."""
    coefficients: np.ndarray
    """Rules × (1 + features), with the intercept first."""
    rule_limits: np.ndarray
    """Rules × 2: the lowest and highest output of each rule."""
    default_value: float
    """A committee's output where none of its rules applies."""
    limits: tuple[float, float]
    """The lowest and highest prediction."""

    @classmethod
    def fit(cls, features: np.ndarray, values: np.ndarray, committee_count: int) -> Self:
        """Fit `committee_count` committees to a rows × features matrix."""
        return cls.from_text(run_cubist(features, values, committee_count).model_, features.shape[1])

    @classmethod
    def from_text(cls, model_text: str, feature_count: int) -> Self:
        """Parse Cubist's model text, whose attributes are the continuous features `var0`, `var1` and so on."""
        lines = model_text.splitlines()
        header = dict(_parse_fields(lines[1]))
        committee_indices = []
        boxes = []
        coefficients = []
        value_ranges = []
        committee_index = -1
        for pairs in map(_parse_fields, lines[2:]):
            fields = dict(pairs)
            if "rules" in fields:
                committee_index += 1
            elif "conds" in fields:
                committee_indices.append(committee_index)
                boxes.append(np.tile(np.array([-np.inf, np.inf], np.float32), (feature_count, 1)))
                value_ranges.append([float(fields["loval"]), float(fields["hival"])])
            elif "cut" in fields:
                interval = boxes[-1][_parse_column(fields["att"])]
                if fields["result"] == ">":
                    interval[0] = np.maximum(interval[0], float(fields["cut"]))
                else:
                    interval[1] = np.minimum(interval[1], float(fields["cut"]))
            elif "coeff" in fields:
                row = np.zeros(1 + feature_count)
                row[0] = float(pairs[0][1])
                for (_, attribute), (_, coefficient) in zip(pairs[1::2], pairs[2::2], strict=True):
                    row[1 + _parse_column(attribute)] = float(coefficient)
                coefficients.append(row)
        return cls(
            np.array(committee_indices),
            np.array(boxes),
            np.array(coefficients),
            _compute_rule_limits(np.array(value_ranges), float(header["extrap"])),
            float(header["globalmean"]),
            (float(header["floor"]), float(header["ceiling"])),
        )

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return, for each row of `features`, the mean over committees of the mean output of the rules that apply."""
        rows = features.astype(np.float32)  # Cubist compares in single precision.
        applies = np.array([((rows > box[:, 0]) & (rows <= box[:, 1])).all(axis=1) for box in self.boxes]).T
        outputs = np.clip(self.coefficients[:, 0] + rows @ self.coefficients[:, 1:].T, *self.rule_limits.T)
        membership = (self.committee_indices[:, None] == np.unique(self.committee_indices)).astype(float)
        rule_counts = applies @ membership
        means = (applies * outputs) @ membership / np.maximum(rule_counts, 1)
        return np.clip(np.where(rule_counts > 0, means, self.default_value).mean(axis=1), *self.limits)


def _compute_rule_limits(value_ranges: np.ndarray, extrapolation: float) -> np.ndarray:
    """Widen each rule's range of training values by the fraction `extrapolation`, without crossing zero."""
    low, high = value_ranges.T
    margin = extrapolation * (high - low)
    lower = np.where(low >= 0, np.maximum(low - margin, 0), low - margin)
    upper = np.where(high <= 0, np.minimum(high + margin, 0), high + margin)
    return np.column_stack([lower, upper])


@register_serializable("cubist")
@dataclass
class CubistRows:
    """Cubist as its training rows, which its nearest-neighbour correction reads. Each prediction fits it again."""

    stored_fields: ClassVar[StoredFields] = (
        StoredField("features"),
        StoredField("values"),
        StoredField("committee_count", format_1_key="committees"),
        StoredField("neighbour_count", format_1_key="neighbours"),
    )

    features: np.ndarray
    values: np.ndarray
    committee_count: int
    neighbour_count: int

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return one prediction for each row of `features`."""
        model = run_cubist(self.features, self.values, self.committee_count, self.neighbour_count)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Cubist warns about its own column names.
            return np.asarray(model.predict(features.astype(float)), float)
