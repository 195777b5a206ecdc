"""An attribute's value for each image, region and sample. Models and rankings both use these definitions."""

from collections import defaultdict
from itertools import groupby
from operator import itemgetter
from statistics import fmean

from django.db.models import Avg

from webapp.studies.models import Attribute, Image, Rater

type ScoredUnit = tuple[int, int | None]
"""An image's identifier, and the identifier of the scored region or None for the whole image."""
type ScoresByRater = dict[str, list[float]]
"""The scores of all rounds, by `Rater.key`."""
type Ratings = dict[ScoredUnit, ScoresByRater]


def load_ratings(attribute: Attribute) -> Ratings:
    """Return the scores of `attribute` by unit and rater, in the order in which they were stored."""
    ratings: Ratings = defaultdict(lambda: defaultdict(list))
    rows = attribute.scores.order_by("pk").values_list("image", "region", "rater__key", "value")
    for image_id, region_id, rater_key, value in rows:
        ratings[image_id, region_id][rater_key].append(value)
    return ratings


def compute_consensus(scores_by_rater: ScoresByRater) -> float:
    """Return the mean of the consensus scores if there are any, and otherwise the mean of the raters' means."""
    if consensus_scores := scores_by_rater.get(Rater.CONSENSUS):
        return fmean(consensus_scores)
    return fmean([sum(scores) / len(scores) for scores in scores_by_rater.values()])


def compute_sample_values(attribute: Attribute) -> dict[int, float]:
    """Return the mean of the replicate readings of `attribute`, by sample identifier."""
    return dict(attribute.readings.order_by().values_list("sample").annotate(Avg("value")))


def compute_image_values(attribute: Attribute) -> dict[int, float]:
    """Return the value of `attribute` by image identifier.

    A reading applies to every image of its sample. An image with only region scores takes the mean of its regions.
    """
    if attribute.kind == Attribute.Kind.READING:
        return _compute_image_readings(attribute)
    return _compute_image_scores(attribute)


def _compute_image_readings(attribute: Attribute) -> dict[int, float]:
    sample_values = compute_sample_values(attribute)
    rows = Image.objects.filter(study=attribute.study_id).values_list("pk", "sample")
    return {image_id: sample_values[sample_id] for image_id, sample_id in rows if sample_id in sample_values}


def _compute_image_scores(attribute: Attribute) -> dict[int, float]:
    rater_keys = dict(Rater.objects.filter(study=attribute.study_id).values_list("pk", "key"))
    rows = attribute.scores.order_by("image_id").values_list("image", "region", "rater", "value")
    image_values = {}
    # Streams one image at a time, so that memory does not grow with the number of scores.
    for image_id, image_rows in groupby(rows.iterator(5000), itemgetter(0)):
        scores_by_region: dict[int | None, ScoresByRater] = defaultdict(dict)
        for _, region_id, rater_id, value in image_rows:
            scores_by_region[region_id].setdefault(rater_keys[rater_id], []).append(value)
        if None in scores_by_region:
            image_values[image_id] = compute_consensus(scores_by_region[None])
        else:
            image_values[image_id] = fmean([compute_consensus(scores) for scores in scores_by_region.values()])
    return image_values
