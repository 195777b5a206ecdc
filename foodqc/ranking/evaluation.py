"""Computation of a weighted ranking's result from its inputs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foodqc.errors import FoodQCError
from foodqc.ranking.schemas import (
    CriterionInput,
    CriterionSummary,
    DecisiveCriterion,
    IncompleteProduct,
    MetricInput,
    ProductReference,
    RankedProduct,
    RankingInputs,
    RankingResult,
    WeightFitSummary,
)
from foodqc.ranking.weighted import Criterion, WeightedScores, compute_normalized_utilities, compute_weighted_scores
from foodqc.ranking.weights import WeightFit, compute_integer_ranks, compute_weight_sensitivity, fit_weights
from foodqc.stats.correlation import TIE_TOLERANCE


def _tabulate_metrics(metrics: Sequence[MetricInput], products: Sequence[ProductReference]) -> list[Criterion]:
    """Arrange the observations of `products` as products × units, with the same columns throughout a pool.

    An assessor has one column for all products. Samples are numbered separately within each product.
    """
    row_indices = {product.id: index for index, product in enumerate(products)}
    column_indices: dict[tuple[str, int | None], dict[int, int]] = defaultdict(dict)
    column_counts: dict[str, int] = defaultdict(lambda: 1)
    cells_by_metric = []
    for metric in metrics:
        cells = {}
        has_sample_units = metric.has_sample_units
        for observation in metric.observations:
            if observation.product_id in row_indices:
                columns = column_indices[metric.pool, observation.product_id if has_sample_units else None]
                column_index = columns.setdefault(observation.unit_id, len(columns))
                cells[row_indices[observation.product_id], column_index] = observation.value
        cells_by_metric.append(cells)
    for (pool, _), columns in column_indices.items():
        column_counts[pool] = max(column_counts[pool], len(columns))

    criteria = []
    for metric, cells in zip(metrics, cells_by_metric, strict=True):
        values = np.full((len(products), column_counts[metric.pool]), np.nan)
        for cell, value in cells.items():
            values[cell] = value
        criteria.append(Criterion(values, metric.pool, has_shared_units=not metric.has_sample_units))
    return criteria


def _partition_products(inputs: RankingInputs) -> tuple[list[ProductReference], list[IncompleteProduct]]:
    """Return the products that have data for every criterion, and the others."""
    observed_ids = [{observation.product_id for observation in criterion.observations} for criterion in inputs.criteria]
    complete_products = []
    incomplete_products = []
    for product in inputs.products:
        missing_criteria = [
            criterion.label
            for criterion, ids in zip(inputs.criteria, observed_ids, strict=True)
            if product.id not in ids
        ]
        if missing_criteria:
            incomplete_products.append(
                IncompleteProduct(id=product.id, name=product.name, missing_criteria=missing_criteria)
            )
        else:
            complete_products.append(product)
    return complete_products, incomplete_products


def _fit_to_metric(
    criteria: Sequence[Criterion], metric: MetricInput, products: Sequence[ProductReference]
) -> WeightFit:
    target = _tabulate_metrics([metric], products)[0].compute_means()
    has_target = ~np.isnan(target)
    return fit_weights(compute_normalized_utilities(criteria)[has_target], target[has_target])


def _list_ranked_products(
    products: Sequence[ProductReference], weighted: WeightedScores, perturbed_ranks: np.ndarray
) -> list[RankedProduct]:
    """Return one record for each of `products`, best first."""
    best_ranks = weighted.best_ranks
    worst_ranks = weighted.worst_ranks
    probabilities = weighted.first_rank_probabilities
    ranked_products = []
    for index in np.argsort(-weighted.scores, kind="stable"):
        score = weighted.scores[index]
        margin = weighted.margins[index]
        ranked_products.append(
            RankedProduct(
                id=products[index].id,
                name=products[index].name,
                rank=int(1 + (weighted.scores > score + TIE_TOLERANCE).sum()),
                score=float(score),
                low=None if np.isnan(margin) else float(score - margin),
                high=None if np.isnan(margin) else float(score + margin),
                best_rank=int(best_ranks[index]),
                worst_rank=int(worst_ranks[index]),
                first_rank_probability=None if probabilities is None else float(probabilities[index]),
                differs_from=[products[other].id for other in np.flatnonzero(weighted.is_different[index]).tolist()],
                means=weighted.means[index].tolist(),
                contributions=weighted.contributions[index].tolist(),
                perturbed_rank_range=(int(perturbed_ranks[:, index].min()), int(perturbed_ranks[:, index].max())),
            )
        )
    return ranked_products


def _find_decisive_criteria(
    criteria: Sequence[CriterionInput],
    products: Sequence[ProductReference],
    weighted: WeightedScores,
    weights: np.ndarray,
) -> list[DecisiveCriterion]:
    leader_index = weighted.scores.argmax()
    decisive_criteria = []
    for index, criterion in enumerate(criteria):
        scores = weighted.utilities @ np.where(np.arange(len(weights)) == index, 0, weights)
        if scores.max() > scores[leader_index] + TIE_TOLERANCE:
            alternative_leader = products[int(scores.argmax())].name
            decisive_criteria.append(DecisiveCriterion(label=criterion.label, alternative_leader=alternative_leader))
    return decisive_criteria


def evaluate_ranking(inputs: RankingInputs) -> RankingResult:
    """Rank the products that have data for every criterion. Raise `FoodQCError` if there is none."""
    products, incomplete_products = _partition_products(inputs)
    if not products:
        raise FoodQCError("No product has data for every criterion yet.")
    criteria = [
        replace(criterion, direction=settings.direction, target=settings.target)
        for criterion, settings in zip(_tabulate_metrics(inputs.criteria, products), inputs.criteria, strict=True)
    ]

    weights = np.array([criterion.weight for criterion in inputs.criteria], float)
    fit_summary = None
    if inputs.fit_to:
        fit = _fit_to_metric(criteria, inputs.fit_to, products)
        weights = fit.weights
        fit_summary = WeightFitSummary(
            target_label=inputs.fit_to.label,
            leave_one_out_rho=fit.leave_one_out_rho,
            equal_weights_rho=fit.equal_weights_rho,
        )
    criterion_summaries = [
        CriterionSummary.model_validate(criterion.model_dump(exclude={"observations"}) | {"weight": weight})
        for criterion, weight in zip(inputs.criteria, (weights / weights.sum()).tolist(), strict=True)
    ]

    weighted = compute_weighted_scores(criteria, weights)
    perturbed_ranks = compute_weight_sensitivity(weighted.utilities, weights)
    is_rank_unchanged = perturbed_ranks == compute_integer_ranks(weighted.scores)
    ranked_products = _list_ranked_products(products, weighted, perturbed_ranks)
    leader = ranked_products[0]
    return RankingResult(
        products=ranked_products,
        incomplete_products=incomplete_products,
        criteria=criterion_summaries,
        leaders=[product.name for product in ranked_products if product.best_rank == 1],
        winner=leader.name if len(ranked_products) > 1 and leader.worst_rank == 1 else None,
        fit=fit_summary,
        first_rank_stability=float(is_rank_unchanged[:, weighted.scores.argmax()].mean()),
        order_stability=float(is_rank_unchanged.all(axis=1).mean()),
        decisive_criteria=_find_decisive_criteria(inputs.criteria, products, weighted, weights),
    )
