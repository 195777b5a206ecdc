"""Queries for flagged images."""

from django.db.models import QuerySet

from webapp.quality.models import Flag
from webapp.studies.models import Study


def list_open_flags(study: Study) -> QuerySet[Flag]:
    """Return the flags that no expert has cleared."""
    return Flag.objects.filter(image__study=study, image__deletion=None, cleared_by=None)


def count_open_flags(study: Study) -> int:
    """Return the number of flags that no expert has cleared."""
    return list_open_flags(study).count()
