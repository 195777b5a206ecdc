"""Opens and closes scoring rounds, and records answers."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.annotation.models import Label, Region
from webapp.core.formatting import format_count
from webapp.core.locking import lock_rows
from webapp.scoring.models import Presentation, Round
from webapp.studies.models import Attribute, Product, Rater, Score, Study
from webapp.studies.services.history import log_change
from webapp.studies.services.raters import get_or_create_rater

ORIENTATION_COUNT = 8


class _Item(NamedTuple):
    """What a rater scores: an image, or one region of it."""

    image_id: int
    region_id: int | None


def _list_items(study: Study, attribute: Attribute, labels: Sequence[Label], product: Product | None) -> list[_Item]:
    images = study.images.exclude(pk__in=attribute.references.values("image"))
    if product:
        images = images.filter(sample__product=product)
    if not labels:
        return [_Item(image_id, None) for image_id in images.values_list("pk", flat=True)]
    regions = Region.objects.filter(
        annotation__image__in=images, annotation__is_ground_truth=True, label__in=labels, removed_in_revision=None
    )
    return [_Item(image_id, region_id) for image_id, region_id in regions.values_list("annotation__image", "pk")]


def _generate_round_name(attribute: Attribute) -> str:
    """Return the first "Round N" that neither a round nor an imported score of `attribute` uses."""
    used_names = {
        *attribute.rounds.values_list("name", flat=True),
        *attribute.scores.order_by().values_list("round", flat=True).distinct(),
    }
    candidate_names = (f"Round {number}" for number in count(1))
    return next(name for name in candidate_names if name not in used_names)


def _create_presentations(scoring_round: Round, rater: User, items: Sequence[_Item]) -> None:
    """Create shuffled presentations for `rater`. Each item cycles through its 8 orientations before one repeats."""
    earlier_orientations: defaultdict[_Item, list[int]] = defaultdict(list)
    earlier = Presentation.objects.filter(round__attribute=scoring_round.attribute, user=rater).order_by("round")
    for image_id, region_id, orientation in earlier.values_list("image", "region", "orientation"):
        earlier_orientations[_Item(image_id, region_id)].append(orientation)
    rng = random.SystemRandom()
    presentations = []
    for position, item in enumerate(rng.sample(items, len(items)), start=1):
        orientations = earlier_orientations[item]
        cycle_start = len(orientations) // ORIENTATION_COUNT * ORIENTATION_COUNT
        unused_orientations = sorted(set(range(ORIENTATION_COUNT)) - set(orientations[cycle_start:]))
        presentations.append(
            Presentation(
                round=scoring_round,
                user=rater,
                position=position,
                image_id=item.image_id,
                region_id=item.region_id,
                orientation=rng.choice(unused_orientations),
            )
        )
    Presentation.objects.bulk_create(presentations, batch_size=1000)


@transaction.atomic
def open_round(
    study: Study,
    user: User | None,
    attribute: Attribute,
    raters: Sequence[User],
    labels: Sequence[Label] = (),
    product: Product | None = None,
    is_consensus: bool = False,
) -> Round:
    """Open a round in which each of `raters` scores the same items in an independent random order.

    The items are whole images, or the ground-truth regions that have one of `labels`. `product` limits the images.
    """
    study.acquire_lock()
    if attribute.kind != Attribute.Kind.SCORE or attribute.minimum is None or attribute.maximum is None:
        raise FoodQCError(f"Give the attribute “{attribute}” a lowest and a highest value first.")
    if is_consensus and len(raters) != 1:
        raise FoodQCError(f"A consensus round needs exactly one rater, who types for the group; got {len(raters)}.")
    items = _list_items(study, attribute, labels, product)
    if not items:
        raise FoodQCError("No submitted outline has those labels." if labels else "There are no photos to score.")
    scoring_round = study.rounds.create(
        attribute=attribute,
        name=_generate_round_name(attribute),
        scores_regions=bool(labels),
        is_consensus=is_consensus,
    )
    for rater in raters:
        _create_presentations(scoring_round, rater, items)
    log_change(study, user, "created", f"Opened the scoring round {scoring_round}")
    return scoring_round


@transaction.atomic
def record_answer(presentation: Presentation, value: float | None) -> None:
    """Store or replace the answer while the round is open. A `value` of None means that the image cannot be judged."""
    attribute = presentation.round.attribute
    if not lock_rows(Round.objects.filter(pk=presentation.round_id, closed_at=None)):
        raise FoodQCError("This round is closed.")
    if value is not None:
        error = attribute.get_range_error(value) or attribute.get_step_error(value)
        if error:
            raise FoodQCError(f"{error}.")
    presentation.value = value
    presentation.answered_at = timezone.now()
    presentation.save(update_fields=["value", "answered_at"])


@transaction.atomic
def close_round(scoring_round: Round, user: User | None) -> int:
    """Close the round, convert its answers to scores, and return their number."""
    study = scoring_round.study
    if not Round.objects.filter(pk=scoring_round.pk, closed_at=None).update(closed_at=timezone.now()):
        raise FoodQCError("This round is already closed.")
    answers = scoring_round.presentations.filter(value__isnull=False, image__deletion=None).select_related("user")
    rater_by_user = {member: get_or_create_rater(study, member) for member in {answer.user for answer in answers}}
    if scoring_round.is_consensus:
        consensus_rater, _ = study.raters.get_or_create(key=Rater.CONSENSUS, defaults={"name": "Consensus"})
        rater_by_user = dict.fromkeys(rater_by_user, consensus_rater)
    scores = [
        Score(
            study=study,
            attribute=scoring_round.attribute,
            round=scoring_round.name,
            image_id=answer.image_id,
            region_id=answer.region_id,
            rater=rater_by_user[answer.user],
            value=answer.value,
            created_by=answer.user,
        )
        for answer in answers
        if answer.value is not None
    ]
    Score.objects.bulk_create(scores, batch_size=1000, ignore_conflicts=True)
    summary = f"Closed the scoring round {scoring_round} with {format_count(len(scores), 'score')}"
    log_change(study, user, "closed", summary)
    return len(scores)
