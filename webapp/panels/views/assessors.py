"""Pages of assessor performance, in one panel and across panels."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from foodqc.sensory.performance import evaluate_assessors
from webapp.accounts.authentication import get_authenticated_user
from webapp.core.parsers import parse_id
from webapp.core.responses import render_or_download
from webapp.panels.assessor_charts import build_assessor_charts
from webapp.panels.assessor_tables import (
    build_advice_table,
    build_grades_table,
    build_history_table,
    build_panel_performance_table,
    build_statistics_table,
)
from webapp.panels.forms import ThresholdsForm, read_text_field
from webapp.panels.selectors.assessors import list_assessor_performances
from webapp.panels.selectors.panels import get_readable_panel
from webapp.panels.selectors.responses import load_panel_data
from webapp.panels.services.assessors import update_assessor_notes
from webapp.panels.views.context import build_panel_context
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study


@study_view(Permission.VIEW, tab="panels")
def show_panel_performance(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    """Evaluate the panel's assessors, with charts of the attribute whose index is in `?attribute=`."""
    panel = get_readable_panel(study, pk)
    thresholds_form = ThresholdsForm(request.GET)
    context = build_panel_context(panel)
    data = load_panel_data(panel)
    if data:
        scores = data.scores
        names = scores.assessors.names
        evaluation = evaluate_assessors(scores, thresholds_form.get_thresholds())
        attribute_count = len(scores.attributes)
        attribute_index = min(parse_id(request.GET.get("attribute")), attribute_count - 1)
        context |= {
            "thresholds_form": thresholds_form,
            "attributes": scores.attributes,
            "attribute_index": attribute_index,
            "charts": build_assessor_charts(scores, attribute_index, evaluation.performances[attribute_index]),
            "advice_table": build_advice_table(panel, names, evaluation),
            "grades_table": build_grades_table(names, evaluation),
            "panel_table": build_panel_performance_table(evaluation),
            "all_statistics_table": build_statistics_table(
                "all-assessor-figures", names, evaluation, range(attribute_count)
            ),
            "statistics_table": build_statistics_table("assessor-figures", names, evaluation, [attribute_index]),
        }
    return render_or_download(request, "panels/assessors.html", context)


@study_view(Permission.VIEW, tab="panels", write_permission=Permission.PANEL)
def show_assessor(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    """Show an assessor's performance over time, or save the leader's notes about them."""
    assessor = get_object_or_404(study.assessors, pk=pk)
    if request.method == "POST":
        update_assessor_notes(assessor, get_authenticated_user(request), read_text_field(request.POST, "notes"))
        return redirect(request.path)
    context = {"assessor": assessor, "history_table": build_history_table(list_assessor_performances(assessor))}
    return render_or_download(request, "panels/assessor.html", context)
