"""The inputs and the result of a weighted ranking.

Publications store both and are immutable, so the aliases are the keys that every release reads and writes.
"""

from pydantic import Field

from foodqc.schema import Schema

SAMPLE_POOL = "samples"
"""The pool of all criteria whose units are samples. Each panel is a pool of its own."""


class ProductReference(Schema):
    """A product, with the name that it had when the ranking was computed."""

    id: int
    name: str


class Observation(Schema):
    """The mean value of one unit (a sample or an assessor) for one product."""

    product_id: int = Field(alias="product")
    unit_id: int = Field(alias="unit")
    unit_name: str = Field(alias="name")
    value: float


class SampleObservation(Observation):
    """An observation of a sample, with one of the sample's images if it has any."""

    image_id: int | None = Field(alias="image")


class CriterionSettings(Schema):
    """The user's definition of one criterion. `key` identifies a metric source or a panel attribute."""

    key: str
    direction: str
    target: float | None = None
    weight: float = 1


class MetricDescription(Schema):
    """What a metric is and where its values come from."""

    label: str
    pool: str
    provenance: str = Field(alias="origin")
    url: str

    @property
    def has_sample_units(self) -> bool:
        return self.pool == SAMPLE_POOL


class MetricInput(MetricDescription):
    """A metric with all its observations."""

    observations: list[SampleObservation | Observation] = Field(alias="values")


class CriterionInput(MetricInput, CriterionSettings):
    """A criterion's settings with the observations of its metric."""


class RankingInputs(Schema):
    """Everything that a ranking is computed from."""

    products: list[ProductReference]
    criteria: list[CriterionInput]
    fit_to: MetricInput | None
    """If set, the weights are fitted to this metric and those in `criteria` are ignored."""


class CriterionSummary(MetricDescription, CriterionSettings):
    """A criterion as it was applied. The weights of a result's criteria sum to 1."""


class RankedProduct(ProductReference):
    """One product's score and rank. `means` and `contributions` have one entry per criterion."""

    rank: int = Field(alias="place")
    score: float
    low: float | None
    high: float | None
    best_rank: int = Field(alias="best_place")
    worst_rank: int = Field(alias="worst_place")
    first_rank_probability: float | None = Field(alias="chance_first")
    differs_from: list[int]
    """The ids of the products whose scores differ significantly from this one's."""
    means: list[float]
    contributions: list[float]
    perturbed_rank_range: tuple[int, int] = Field(alias="shaken")
    """The best and the worst rank under perturbed weights."""


class IncompleteProduct(ProductReference):
    """A product that is not ranked, with the labels of the criteria for which it has no data."""

    missing_criteria: list[str] = Field(alias="missing")


class WeightFitSummary(Schema):
    """How well fitted weights follow their target; see `foodqc.ranking.weights.WeightFit`."""

    target_label: str = Field(alias="to")
    leave_one_out_rho: float | None = Field(alias="left_out_rho")
    equal_weights_rho: float | None = Field(alias="equal_rho")


class DecisiveCriterion(Schema):
    """A criterion without which another product would have the highest score."""

    label: str = Field(alias="criterion")
    alternative_leader: str = Field(alias="then_first")


class RankingResult(Schema):
    """The order of the products, its uncertainty, and its sensitivity to the weights."""

    products: list[RankedProduct] = Field(alias="rows")
    """Best first; never empty."""
    incomplete_products: list[IncompleteProduct] = Field(alias="incomplete")
    criteria: list[CriterionSummary]
    leaders: list[str]
    """The names of the products that no other product outscores significantly."""
    winner: str | None
    """The name of the product that significantly outscores all others, if there is one."""
    fit: WeightFitSummary | None
    first_rank_stability: float = Field(alias="first_holds")
    """The fraction of weight perturbations in which the first product keeps its rank."""
    order_stability: float = Field(alias="order_holds")
    """The fraction of weight perturbations in which every product keeps its rank."""
    decisive_criteria: list[DecisiveCriterion] = Field(alias="decisive")

    def find_product(self, product_id: int) -> RankedProduct | None:
        """Return the product with `product_id`, or None if it is not ranked."""
        return next((product for product in self.products if product.id == product_id), None)
