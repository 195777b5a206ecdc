"""Pages of a weighted ranking's result. `?edition=` selects a publication instead of the current data."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from foodqc.errors import FoodQCError
from foodqc.ranking.agreement import compute_agreement
from foodqc.ranking.schemas import RankedProduct
from webapp.accounts.authentication import get_authenticated_user
from webapp.core.parsers import parse_id
from webapp.core.responses import render_or_download
from webapp.rankings.charts import build_agreement_chart, build_contribution_chart, build_score_chart
from webapp.rankings.models import Ranking
from webapp.rankings.selectors.editions import Edition, get_current_edition, get_published_edition
from webapp.rankings.services import publish_ranking
from webapp.rankings.tables import (
    build_criteria_table,
    build_observations_table,
    build_order_table,
    build_product_comparison_table,
    build_ranking_comparison_table,
)
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Image, Study

_MAX_EDITION_NUMBER = 10**9
"""Keeps a requested number within the range of the database column."""
_MAX_EXAMPLE_IMAGES = 6


@dataclass(frozen=True)
class ProductCard:
    """One of two compared products, and the query parameter that selects it."""

    parameter: str
    product: RankedProduct
    images: QuerySet[Image]


def _get_edition(request: HttpRequest, ranking: Ranking) -> Edition:
    if "edition" not in request.GET:
        return get_current_edition(ranking)
    number = min(parse_id(request.GET["edition"]), _MAX_EDITION_NUMBER)
    return get_published_edition(get_object_or_404(ranking.publications, number=number))


def _get_product(request: HttpRequest, edition: Edition, parameter: str, default_index: int = 0) -> RankedProduct:
    """Return the ranked product whose id is in query `parameter`, or else the one at `default_index` in the order."""
    products = edition.result.products
    return (
        edition.result.find_product(parse_id(request.GET.get(parameter)))
        or products[min(default_index, len(products) - 1)]
    )


def _get_ranking(request: HttpRequest, rankings: Sequence[Ranking], parameter: str, default_index: int) -> Ranking:
    """Return the ranking whose id is in query `parameter`, or else the one at `default_index`."""
    ranking_id = parse_id(request.GET.get(parameter))
    return next((ranking for ranking in rankings if ranking.pk == ranking_id), rankings[default_index])


@study_view(Permission.VIEW, tab="rankings", write_permission=Permission.RANK)
def show_ranking(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    """Show an edition of the ranking, or publish the current one on POST."""
    ranking = get_object_or_404(study.rankings, pk=pk)
    if request.method == "POST":
        return redirect(publish_ranking(ranking, get_authenticated_user(request)))
    context: dict[str, object] = {
        "ranking": ranking,
        "publications": ranking.publications.values("number", "created_at"),
    }
    try:
        edition = _get_edition(request, ranking)
    except FoodQCError as error:
        context["error_message"] = str(error)
    else:
        context |= {
            "publication": edition.publication,
            "result": edition.result,
            "compare_url": edition.get_url("ranking-products"),
            "order_table": build_order_table(edition),
            "criteria_table": build_criteria_table(
                edition, "Click a number to see the samples or assessors behind it."
            ),
            "score_chart": build_score_chart(edition),
            "contribution_chart": build_contribution_chart(edition),
        }
    return render_or_download(request, "rankings/ranking.html", context)


@study_view(Permission.VIEW, tab="rankings")
def show_observations(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    """List the observations behind the mean of `?product=` on the criterion whose index is in `?criterion=`."""
    edition = _get_edition(request, get_object_or_404(study.rankings, pk=pk))
    criteria = edition.get_inputs().criteria
    criterion_index = parse_id(request.GET.get("criterion"))
    if criterion_index >= len(criteria):
        raise Http404(f"This ranking has no criterion with index {criterion_index}.")
    product = _get_product(request, edition, "product")
    context = {
        "edition": edition,
        "ranking_url": edition.get_url("ranking"),
        "criterion": criteria[criterion_index],
        "product": product,
        "mean": product.means[criterion_index],
        "observations_table": build_observations_table(study, criteria[criterion_index], product.id),
    }
    return render_or_download(request, "rankings/observations.html", context)


@study_view(Permission.VIEW, tab="rankings")
def compare_products(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    """Compare products `?a=` and `?b=`. By default, `b` is the best product other than `a`."""
    edition = _get_edition(request, get_object_or_404(study.rankings, pk=pk))
    first = _get_product(request, edition, "a")
    second = _get_product(request, edition, "b", default_index=1 if first is edition.result.products[0] else 0)
    cards = [
        ProductCard(parameter, product, study.images.filter(sample__product=product.id)[:_MAX_EXAMPLE_IMAGES])
        for parameter, product in (("a", first), ("b", second))
    ]
    context = {
        "edition": edition,
        "ranking_url": edition.get_url("ranking"),
        "cards": cards,
        "is_different": second.id in first.differs_from,
        "comparison_table": build_product_comparison_table(edition, first, second),
    }
    return render_or_download(request, "rankings/product_comparison.html", context)


@study_view(Permission.VIEW, tab="rankings")
def compare_rankings(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Compare rankings `?a=` and `?b=` on the current data. By default they are the study's first two."""
    rankings = list(study.rankings.all())
    context: dict[str, object] = {"rankings": rankings}
    if len(rankings) > 1:
        first = get_current_edition(_get_ranking(request, rankings, "a", default_index=0))
        second = get_current_edition(_get_ranking(request, rankings, "b", default_index=1))
        agreement = compute_agreement(first.result, second.result)
        context |= {
            "selected_rankings": {"a": first.ranking, "b": second.ranking},
            "agreement": agreement,
            "comparison_table": build_ranking_comparison_table([first, second]),
            "agreement_chart": build_agreement_chart(first.ranking, second.ranking, agreement),
        }
    return render_or_download(request, "rankings/ranking_comparison.html", context)
