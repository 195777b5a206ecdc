"""The result of a weighted ranking, from current data or from a publication."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlencode

from foodqc.ranking.evaluation import evaluate_ranking
from foodqc.ranking.schemas import RankingInputs, RankingResult
from webapp.rankings.models import Publication, Ranking
from webapp.rankings.selectors.inputs import load_ranking_inputs
from webapp.studies.cache import cache_per_study
from webapp.studies.models import Study


@dataclass(frozen=True)
class Edition:
    """A published result, or the result from current data if `publication` is None."""

    ranking: Ranking
    publication: Publication | None
    result: RankingResult
    get_inputs: Callable[[], RankingInputs]
    """A function, because a publication's inputs are large and most pages do not need them parsed."""

    def get_url(self, name: str, **query: int) -> str:
        """Return the URL of this edition's page with URL name `name`."""
        if self.publication:
            query["edition"] = self.publication.number
        return f"{self.ranking.study.get_url(name, self.ranking.pk)}?{urlencode(query)}"


@cache_per_study
def _evaluate_current_data(study: Study, ranking: Ranking) -> tuple[RankingInputs, RankingResult]:
    inputs = load_ranking_inputs(ranking)
    return inputs, evaluate_ranking(inputs)


def get_current_edition(ranking: Ranking) -> Edition:
    """Evaluate `ranking` on the current data. Raise `FoodQCError` if that is not possible."""
    inputs, result = _evaluate_current_data(ranking.study, ranking)
    return Edition(ranking, None, result, lambda: inputs)


def get_published_edition(publication: Publication) -> Edition:
    """Return the result that `publication` stores."""
    return Edition(publication.ranking, publication, publication.parsed_result, publication.parse_inputs)


def get_latest_publication(ranking: Ranking) -> Publication | None:
    """Return the publication with the highest number. Its inputs are loaded only if they are accessed."""
    return ranking.publications.defer("inputs").first()


def get_latest_edition(ranking: Ranking) -> Edition:
    """Return the latest published edition, or the current one if there is none."""
    publication = get_latest_publication(ranking)
    return get_published_edition(publication) if publication else get_current_edition(ranking)
