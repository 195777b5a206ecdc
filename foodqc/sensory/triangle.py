"""The triangle test: one of three servings differs, so a guess is correct with probability 1/3."""

from pydantic import Field
from scipy import special

from foodqc.schema import Schema
from foodqc.stats.intervals import SIGNIFICANCE_LEVEL

GUESSING_PROBABILITY = 1 / 3


class TriangleResult(Schema):
    """The exact one-sided binomial test against guessing."""

    correct_count: int = Field(alias="correct")
    trial_count: int = Field(alias="trials")
    p_value: float = Field(alias="p")
    critical_count: int | None = Field(alias="needed")
    """The smallest significant number of correct answers; None if no number is significant."""
    distinguisher_fraction: float = Field(alias="distinguishers")
    """The estimated fraction of people who perceive the difference."""
    distinguisher_upper_bound: float = Field(alias="distinguishers_at_most")
    """The one-sided 95% upper confidence bound of `distinguisher_fraction`."""

    @property
    def is_significant(self) -> bool:
        return self.p_value <= SIGNIFICANCE_LEVEL


def _compute_upper_tail(correct_count: int, trial_count: int, probability: float) -> float:
    """Return P(X ≥ `correct_count`) for X ~ Binomial(`trial_count`, `probability`)."""
    return float(special.bdtrc(correct_count - 1, trial_count, probability))


def _find_critical_count(trial_count: int) -> int | None:
    for correct_count in range(trial_count + 1):
        if _compute_upper_tail(correct_count, trial_count, GUESSING_PROBABILITY) <= SIGNIFICANCE_LEVEL:
            return correct_count
    return None


def _correct_for_guessing(correct_fraction: float) -> float:
    return max(0.0, (correct_fraction - GUESSING_PROBABILITY) / (1 - GUESSING_PROBABILITY))


def run_triangle_test(correct_count: int, trial_count: int) -> TriangleResult:
    """Test `correct_count` correct answers out of `trial_count`, which must be positive."""
    upper_bound = 1.0
    if correct_count < trial_count:
        upper_bound = float(special.betaincinv(correct_count + 1, trial_count - correct_count, 1 - SIGNIFICANCE_LEVEL))
    return TriangleResult(
        correct_count=correct_count,
        trial_count=trial_count,
        p_value=_compute_upper_tail(correct_count, trial_count, GUESSING_PROBABILITY),
        critical_count=_find_critical_count(trial_count),
        distinguisher_fraction=_correct_for_guessing(correct_count / trial_count),
        distinguisher_upper_bound=_correct_for_guessing(upper_bound),
    )


def compute_sample_size(distinguisher_fraction: float, power: float = 0.8) -> int:
    """Return the smallest number of trials that detects, with `power`, a difference perceived by that fraction."""
    correct_probability = GUESSING_PROBABILITY + (1 - GUESSING_PROBABILITY) * distinguisher_fraction
    for trial_count in range(3, 5000):
        critical_count = _find_critical_count(trial_count)
        if critical_count and _compute_upper_tail(critical_count, trial_count, correct_probability) >= power:
            return trial_count
    raise ValueError(f"distinguisher_fraction={distinguisher_fraction} needs 5000 or more trials at power={power}.")
