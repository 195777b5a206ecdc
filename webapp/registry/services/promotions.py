"""Moving the `production` and `candidate` aliases. Moving one changes no stored result."""

from django.db import transaction

from foodqc.errors import FoodQCError
from webapp.accounts.models import User
from webapp.registry.models import Alias, Model, ModelVersion
from webapp.registry.selectors.versions import VersionReference, get_rollback_version, select_version
from webapp.registry.services.model_files import read_model_file
from webapp.studies.services.history import log_change


@transaction.atomic
def promote_version(
    version: ModelVersion,
    user: User | None,
    reason: str = "",
    alias: str = Alias.PRODUCTION,
    *,
    is_rollback: bool = False,
) -> None:
    """Point `alias` at `version`, after verifying its file. It is a no-op if the alias already points there."""
    model = version.model
    read_model_file(version)
    model.study.acquire_lock()
    previous_version = select_version(model, VersionReference(alias))
    if previous_version == version:
        return
    Alias.objects.update_or_create(model=model, name=alias, defaults={"version": version})
    if alias == Alias.PRODUCTION:
        version.aliases.filter(name=Alias.CANDIDATE).delete()
    promotion = model.promotions.create(
        alias=alias, version=version, previous=previous_version, is_rollback=is_rollback, reason=reason, user=user
    )
    log_change(model.study, user, "promoted", f"{promotion}: {reason}" if reason else str(promotion))


@transaction.atomic
def roll_back_production(model: Model, user: User | None, reason: str = "") -> ModelVersion:
    """Restore the previous production version of `model`, and return it."""
    model.study.acquire_lock()
    version = get_rollback_version(model)
    if version is None:
        raise FoodQCError(f"No earlier version of {model} has been in production.")
    promote_version(version, user, reason, is_rollback=True)
    return version
