"""The page that compares raters."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from webapp.core.charts import BarChart, ValueSeries
from webapp.core.parsers import parse_id
from webapp.core.responses import render_or_download
from webapp.core.tables import Table, TableRow
from webapp.scoring.selectors.raters import RaterComparison, compare_raters
from webapp.scoring.selectors.rounds import list_scored_attributes
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Attribute, Study

_ICC_DESCRIPTIONS = {
    "ICC2": "One rater, absolute agreement",
    "ICC3": "One rater, consistency apart from bias",
    "ICC1": "One rater, raters differing by photo",
    "ICC2k": "The group's mean, absolute agreement",
    "ICC3k": "The group's mean, consistency",
    "ICC1k": "The group's mean, raters differing by photo",
}


def _build_rater_table(comparison: RaterComparison) -> Table:
    rows: list[TableRow] = [
        [name, rater.item_count, rater.bias, rater.mean_absolute_difference, rater.correlation, rater.repeatability_sd]
        for name, rater in zip(comparison.rater_names, comparison.rater_statistics, strict=True)
    ]
    return Table(
        "raters",
        ["Rater", "Items", "Bias", "Mean absolute difference", "Correlation (r)", "Repeatability (SD)"],
        rows,
        "Bias, difference and correlation compare a rater with the mean of the others. Repeatability needs two rounds.",
    )


def _build_icc_table(comparison: RaterComparison) -> Table:
    rows: list[TableRow] = []
    for group in comparison.groups:
        group_name = f"{group.rater_count} raters, {group.item_count} items"
        for form, description in _ICC_DESCRIPTIONS.items():
            icc = group.icc_by_form[form]
            rows.append([group_name, form, description, icc.value, icc.low, icc.high])
    return Table(
        "icc",
        ["Group", "Form", "What it describes", "ICC", "95% from", "95% to"],
        rows,
        "1 is perfect agreement. Each group of raters who scored the same items is analysed separately.",
    )


def _build_bias_chart(comparison: RaterComparison, attribute: Attribute) -> BarChart | None:
    biases = [rater.bias for rater in comparison.rater_statistics]
    if all(bias is None for bias in biases):
        return None
    return BarChart(
        x_label="",
        y_label=f"Bias ({attribute.unit or 'points'})",
        labels=comparison.rater_names,
        series=[ValueSeries(name="Bias", values=biases)],
    )


@study_view(Permission.VIEW, tab="score")
def render_rater_comparison(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Show each rater's bias and repeatability, and the intraclass correlations, for one attribute."""
    attributes = list_scored_attributes(study)
    attribute = attributes.filter(pk=parse_id(request.GET.get("attribute"))).first() or attributes.first()
    context: dict[str, object] = {"attributes": attributes, "attribute": attribute}
    comparison = compare_raters(study, attribute) if attribute else None
    if attribute and comparison:
        context |= {
            "rater_table": _build_rater_table(comparison),
            "icc_table": _build_icc_table(comparison),
            "bias_chart": _build_bias_chart(comparison, attribute),
        }
    return render_or_download(request, "scoring/raters.html", context)
