"""History entries about panels."""

from collections.abc import Mapping

from webapp.accounts.models import User
from webapp.panels.models import Panel
from webapp.panels.selectors.panels import PANEL_CHANGE_KIND
from webapp.studies.services.history import log_change


def log_panel_change(
    panel: Panel,
    user: User,
    action: str,
    summary: str,
    *,
    before: Mapping[str, object] | None = None,
    after: Mapping[str, object] | None = None,
) -> None:
    """Add an entry about `panel` to its study's history."""
    log_change(
        panel.study, user, action, summary, kind=PANEL_CHANGE_KIND, record_id=panel.pk, before=before, after=after
    )
