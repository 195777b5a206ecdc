"""Sets and removes specification limits."""

from django.db import transaction

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.core.formatting import format_exact
from webapp.quality.models import Limit
from webapp.quality.selectors.lots import get_quality_sources
from webapp.studies.services.history import log_change


def _describe_limit(limit: Limit) -> str:
    source = get_quality_sources(limit.study).get(limit.key)
    return f"{source.label if source else limit.key} of {limit.product or 'all products'}: {limit}"


@transaction.atomic
def set_limit(limit: Limit, user: User) -> Limit:
    """Save the unsaved `limit` in place of any limit for the same metric and product."""
    study = limit.study
    study.acquire_lock()
    if limit.key not in get_quality_sources(study):
        raise FoodQCError(f"This study has no measure “{limit.key}”.")
    if limit.low is None and limit.high is None:
        raise FoodQCError("Give the lowest allowed value, the highest, or both.")
    if limit.low is not None and limit.high is not None and limit.low > limit.high:
        raise FoodQCError(
            f"The lowest allowed value, {format_exact(limit.low)}, is above the highest, {format_exact(limit.high)}."
        )
    study.limits.filter(key=limit.key, product=limit.product).delete()
    limit.save()
    log_change(study, user, "limit", f"Set the limit for {_describe_limit(limit)}")
    return limit


@transaction.atomic
def remove_limit(limit: Limit, user: User) -> None:
    """Delete `limit` and log the change."""
    log_change(limit.study, user, "limit", f"Removed the limit for {_describe_limit(limit)}")
    limit.delete()
