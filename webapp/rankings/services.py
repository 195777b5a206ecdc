"""Saving, deleting and publishing rankings."""

from django.db import transaction

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.rankings.models import Publication, Ranking
from webapp.rankings.selectors.editions import get_current_edition
from webapp.rankings.selectors.inputs import get_criterion_label, get_criterion_sources
from webapp.studies.models import Direction
from webapp.studies.services.history import compute_field_changes, log_change


def _validate_ranking(ranking: Ranking) -> None:
    criteria = ranking.parse_criteria()
    keys = [criterion.key for criterion in criteria]
    if not keys or len(set(keys)) < len(keys):
        raise FoodQCError("Choose at least one criterion, and each only once.")
    sources = get_criterion_sources(ranking.study)
    if unknown_keys := {*keys, ranking.fit_to} - {"", *sources}:
        raise FoodQCError(f"This study has no source “{min(unknown_keys)}”.")
    for criterion in criteria:
        if criterion.direction == Direction.TARGET and criterion.target is None:
            label = get_criterion_label(sources[criterion.key])
            raise FoodQCError(f"Criterion “{label}” has the direction “target”, so it needs a target value.")
    if ranking.fit_to in keys:
        label = get_criterion_label(sources[ranking.fit_to])
        raise FoodQCError(f"The weights are fitted to “{label}”, so it cannot also be a criterion.")
    if not (ranking.fit_to or any(criterion.weight for criterion in criteria)):
        raise FoodQCError("At least one weight must be above zero.")


@transaction.atomic
def save_ranking(ranking: Ranking, user: User) -> Ranking:
    """Validate the criteria against the study's sources, then create or update `ranking`."""
    _validate_ranking(ranking)
    stored_ranking = Ranking.objects.filter(pk=ranking.pk).first()
    ranking.save()
    summary = f"Saved the ranking “{ranking}”"
    if stored_ranking:
        changes = compute_field_changes(stored_ranking, ranking)
        log_change(ranking.study, user, "saved", summary, before=changes.before, after=changes.after)
    else:
        log_change(ranking.study, user, "saved", summary)
    return ranking


@transaction.atomic
def delete_ranking(ranking: Ranking, user: User) -> None:
    """Delete `ranking`. Raise `FoodQCError` if it has a publication."""
    if ranking.publications.exists():
        raise FoodQCError(f"“{ranking}” has been published, so it cannot be removed.")
    log_change(
        ranking.study, user, "removed", f"Removed the ranking “{ranking}”", before={"criteria": ranking.criteria}
    )
    ranking.delete()


@transaction.atomic
def publish_ranking(ranking: Ranking, user: User) -> Publication:
    """Store the current inputs and result as the ranking's next edition."""
    ranking.study.acquire_lock()
    edition = get_current_edition(ranking)
    publication = ranking.publications.create(
        number=ranking.publications.count() + 1,
        name=ranking.name,
        inputs=edition.get_inputs().to_json_object(),
        result=edition.result.to_json_object(),
        user=user,
    )
    log_change(ranking.study, user, "published", f"Published {publication}")
    return publication
