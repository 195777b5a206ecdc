"""The template context that all pages of one panel share."""

from webapp.panels.models import Panel
from webapp.panels.test_types.registry import get_test_type


def build_panel_context(panel: Panel) -> dict[str, object]:
    """Return `panel` and its `test_type`."""
    return {"panel": panel, "test_type": get_test_type(panel)}
