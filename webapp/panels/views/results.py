"""Pages of a panel's results, and its exclusions."""

from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect

from foodqc.sensory.analysis import ANOVA_MODELS, analyze_attribute
from webapp.accounts.authentication import get_authenticated_user
from webapp.core.parsers import parse_id
from webapp.core.responses import render_or_download
from webapp.panels.charts import build_attribute_chart
from webapp.panels.forms import AnalysisOptionsForm, read_text_field
from webapp.panels.models import Panel
from webapp.panels.selectors.panels import get_readable_panel
from webapp.panels.selectors.responses import load_panel_data
from webapp.panels.services.exclusions import ExclusionSubject, add_exclusion, remove_exclusion
from webapp.panels.tables import build_attribute_scores_table, build_pairs_table, build_product_statistics_table
from webapp.panels.test_types.registry import get_test_type
from webapp.panels.views.context import build_panel_context
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Study


@study_view(Permission.VIEW, tab="panels")
def show_results(request: HttpRequest, study: Study, pk: int) -> HttpResponseBase:
    """Render the results of the panel's test type."""
    panel = get_readable_panel(study, pk)
    options_form = AnalysisOptionsForm(request.GET)
    results_context = get_test_type(panel).build_results_context(panel, options_form.get_options())
    context = build_panel_context(panel) | {
        "options_form": options_form,
        "assignments": panel.assignments.select_related("assessor"),
        "exclusions": panel.exclusions.select_related("user"),
        "has_answers": results_context is not None,
    }
    return render_or_download(request, "panels/results.html", context | (results_context or {}))


@study_view(Permission.VIEW, tab="panels")
def show_attribute(request: HttpRequest, study: Study, pk: int, descriptor: int) -> HttpResponseBase:
    """Render the comparison of products on the descriptor with id `descriptor`."""
    panel = get_readable_panel(study, pk)
    options = AnalysisOptionsForm(request.GET).get_options()
    data = load_panel_data(panel)
    descriptor_ids = [scored_descriptor.pk for scored_descriptor in data.descriptors] if data else []
    if data is None or descriptor not in descriptor_ids:
        raise Http404("This attribute has no scores, or is excluded.")
    attribute_index = descriptor_ids.index(descriptor)
    scores = data.scores
    result = analyze_attribute(scores, attribute_index, options.model, options.post_hoc_test)
    context = build_panel_context(panel) | {
        "descriptor": data.descriptors[attribute_index],
        "result": result,
        "model_name": ANOVA_MODELS[result.model],
        "means_chart": build_attribute_chart(scores, attribute_index, result),
        "means_table": build_product_statistics_table(scores.products.names, result),
        "pairs_table": build_pairs_table(scores.products.names, result, options.post_hoc_test),
        "scores_table": build_attribute_scores_table(scores, attribute_index),
    }
    return render_or_download(request, "panels/attribute.html", context)


def _get_exclusion_subject(panel: Panel, option_value: str) -> ExclusionSubject | None:
    """Resolve an `option_value` such as `product:7`. Return None if its prefix is unknown."""
    prefix, _, id_text = option_value.partition(":")
    match prefix:
        case "assignment":
            return get_object_or_404(panel.assignments, pk=parse_id(id_text))
        case "product":
            return get_object_or_404(panel.products, pk=parse_id(id_text))
        case "descriptor":
            return get_object_or_404(panel.descriptors, pk=parse_id(id_text))
    return None


@study_view(Permission.PANEL, post_only=True)
def update_exclusions(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    """Exclude the subject in `what`, or else remove the exclusion whose id is in `include`."""
    panel = get_object_or_404(study.panels, pk=pk)
    user = get_authenticated_user(request)
    subject = _get_exclusion_subject(panel, request.POST.get("subject", ""))
    if subject:
        add_exclusion(panel, user, subject, read_text_field(request.POST, "reason"))
    else:
        remove_exclusion(get_object_or_404(panel.exclusions, pk=parse_id(request.POST.get("include"))), user)
    return redirect(study.get_url("panel-results", pk))
