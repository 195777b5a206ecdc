"""The list of saved rankings, and the page that defines one."""

from dataclasses import dataclass, replace

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from foodqc.errors import FoodQCError
from webapp.accounts.authentication import get_authenticated_user
from webapp.metrics.sources import MetricSource
from webapp.panels.models import Descriptor
from webapp.rankings.models import Ranking
from webapp.rankings.selectors.editions import get_latest_publication
from webapp.rankings.selectors.inputs import get_criterion_sources
from webapp.rankings.serializers import RankingSerializer
from webapp.rankings.services import delete_ranking, save_ranking
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Direction, Study
from webapp.studies.presets import STUDY_TEMPLATES

_LIKING_ATTRIBUTE_NAMES = ("liking", "overall liking", "likeness", "acceptability")


@dataclass(frozen=True, kw_only=True)
class CriterionRow:
    """One available criterion in the form. After an invalid submission, `target` and `weight` hold the entered text."""

    key: str
    group: str
    label: str
    direction: str | None
    target: float | str | None = None
    weight: float | str | None = 1
    is_selected: bool = False
    is_liking: bool = False


@study_view(Permission.VIEW, tab="rankings")
def list_rankings(request: HttpRequest, study: Study) -> HttpResponse:
    """List the saved rankings. If there are none, redirect to the ranking by one measure unless `?all` is present."""
    cards = [(ranking, get_latest_publication(ranking)) for ranking in study.rankings.all()]
    if not cards and "all" not in request.GET:
        return redirect(study.get_url("by-one"))
    return render(request, "rankings/list.html", {"cards": cards})


def _build_default_row(study: Study, key: str, source: MetricSource | Descriptor) -> CriterionRow:
    if isinstance(source, MetricSource):
        return CriterionRow(
            key=key, group=source.group, label=source.heading, direction=source.direction, target=source.target
        )
    # A panel measures intensity, not quality, so only liking and the template's attributes have a default direction.
    is_liking = source.name.casefold() in _LIKING_ATTRIBUTE_NAMES
    direction = Direction.HIGHER if is_liking else STUDY_TEMPLATES[study.template].directions.get(source.name, "")
    return CriterionRow(
        key=key, group=f"Panel: {source.panel}", label=source.name, direction=direction, is_liking=is_liking
    )


def _list_criterion_rows(study: Study, ranking: Ranking) -> list[CriterionRow]:
    selected_criteria = {criterion["key"]: criterion for criterion in ranking.criteria}
    rows = []
    for key, source in get_criterion_sources(study).items():
        row = _build_default_row(study, key, source)
        rows.append(replace(row, is_selected=True, **selected_criteria[key]) if key in selected_criteria else row)
    return rows


def _apply_form(ranking: Ranking, data: QueryDict) -> None:
    """Copy the submitted form into `ranking` without saving it.

    If the form is invalid, copy the entered text so that it is shown again, and raise `FoodQCError`.
    """
    criteria = [
        {"key": key} | {name: data.get(f"{name}-{key}") or None for name in ("direction", "target", "weight")}
        for key in data.getlist("use")
    ]
    fit_to = data.get("fit_to", "") if data.get("weights") == "fitted" else ""
    serializer = RankingSerializer(data={"name": data.get("name", ""), "criteria": criteria, "fit_to": fit_to})
    is_valid = serializer.is_valid()
    for field_name, value in (serializer.validated_data if is_valid else serializer.initial_data).items():
        setattr(ranking, field_name, value)
    if not is_valid:
        raise FoodQCError(
            "Give the ranking a name, and each ticked criterion a direction and a weight of zero or more."
        )


@study_view(Permission.RANK, tab="rankings")
def edit_ranking(request: HttpRequest, study: Study, pk: int | None = None) -> HttpResponse:
    """Create a ranking, or change or delete ranking `pk`."""
    ranking = get_object_or_404(study.rankings, pk=pk) if pk else Ranking(study=study)
    user = get_authenticated_user(request)
    if pk and "delete" in request.POST:
        delete_ranking(ranking, user)
        return redirect(study.get_url("rankings"))
    error_message = ""
    if request.method == "POST":
        try:
            _apply_form(ranking, request.POST)
            return redirect(save_ranking(ranking, user))
        except FoodQCError as error:
            error_message = str(error)
    rows = _list_criterion_rows(study, ranking)
    context = {
        "ranking": ranking,
        "rows": rows,
        "fit_to": ranking.fit_to or next((row.key for row in rows if row.is_liking), ""),
        "directions": Direction.choices,
        "error_message": error_message,
    }
    return render(request, "rankings/edit.html", context)
