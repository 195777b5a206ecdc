"""Query expressions."""

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce


def build_count_subquery(queryset: QuerySet, foreign_key: str) -> Coalesce:
    """Return an annotation that counts the rows of `queryset` whose `foreign_key` refers to the outer row.

    Unlike `Count` over a join, it applies the filters of `queryset`, and several can be combined in one query.
    """
    related_rows = queryset.filter(**{foreign_key: OuterRef("pk")}).order_by().values(foreign_key)
    return Coalesce(Subquery(related_rows.annotate(row_count=Count("*")).values("row_count")), 0)
