"""Saved rankings and their publications."""

from functools import cached_property

from django.db import models

from foodqc import limits
from foodqc.ranking.schemas import CriterionSettings, RankingInputs, RankingResult
from webapp.accounts.models import User
from webapp.studies.models import Study


class Ranking(models.Model):
    """The definition of a weighted ranking. Its result follows the study's data; a publication freezes it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="rankings")
    name = models.CharField(max_length=limits.NAME_LENGTH)
    criteria = models.JSONField(default=list)
    """A list of `CriterionSettings`."""
    fit_to = models.CharField(max_length=250, blank=True)
    """A source's key. If set, the weights are fitted to that source and those in `criteria` are ignored."""

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return self.study.get_url("ranking", self.pk)

    def parse_criteria(self) -> list[CriterionSettings]:
        return [CriterionSettings.model_validate(criterion) for criterion in self.criteria]


class Publication(models.Model):
    """An immutable, numbered edition of a ranking. The API serves `inputs` and `result` exactly as they were stored."""

    ranking = models.ForeignKey(Ranking, models.PROTECT, related_name="publications")
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=limits.NAME_LENGTH)
    inputs = models.JSONField()
    """`RankingInputs`: every value with its sample or assessor, and the model versions and settings that produced it."""
    result = models.JSONField()
    """A `RankingResult`."""
    user = models.ForeignKey(User, models.PROTECT)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint("ranking", "number", name="one_publication_per_number")]

    def __str__(self) -> str:
        return f"{self.name}, edition {self.number}"

    def get_absolute_url(self) -> str:
        return f"{self.ranking.get_absolute_url()}?edition={self.number}"

    @cached_property
    def parsed_result(self) -> RankingResult:
        return RankingResult.model_validate(self.result)

    def parse_inputs(self) -> RankingInputs:
        return RankingInputs.model_validate(self.inputs)
