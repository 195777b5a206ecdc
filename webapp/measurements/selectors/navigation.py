"""The navigation of the Results tab."""

from webapp.measurements.hooks import prediction_provider
from webapp.measurements.kinds.base import list_kinds
from webapp.studies.models import Study


def get_navigation_context(study: Study) -> dict[str, object]:
    """Return the variables that `measurements/nav.html` needs."""
    return {"measurement_kinds": list_kinds(), "result_links": prediction_provider.get().list_result_links(study)}
