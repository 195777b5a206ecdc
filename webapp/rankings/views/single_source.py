"""Pages that compare products on one metric at a time."""

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from foodqc.stats.post_hoc import DEFAULT_POST_HOC_TEST, POST_HOC_TESTS
from webapp.core.responses import render_or_download
from webapp.jobs.selectors import list_active_jobs
from webapp.measurements.job_kinds import MEASURE
from webapp.metrics.selectors import get_metric_sources
from webapp.panels.tables import describe_letters
from webapp.rankings.charts import build_source_chart
from webapp.rankings.selectors.single_source import rank_by_source
from webapp.rankings.tables import build_correlations_table, build_measures_table, build_source_ranking_table
from webapp.registry.job_kinds import PREDICT, TRAIN
from webapp.studies.access import Permission, study_view
from webapp.studies.models import Direction, Study


def _get_post_hoc_test(request: HttpRequest) -> str:
    post_hoc_test = request.GET.get("test", "")
    return post_hoc_test if post_hoc_test in POST_HOC_TESTS else DEFAULT_POST_HOC_TEST


@study_view(Permission.VIEW, tab="rankings")
def show_source_ranking(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Rank the products by the source in `?by=`, or by the study's first source."""
    sources = get_metric_sources(study)
    source = sources.get(request.GET.get("by", "")) or next(iter(sources.values()), None)
    context: dict[str, object] = {
        "sources": sources.values(),
        "source": source,
        "jobs": list_active_jobs(study, MEASURE, PREDICT, TRAIN),
    }
    if source:
        directions = dict(Direction.choices)
        if source.target is None:
            del directions[Direction.TARGET]
        direction = request.GET.get("direction", "")
        if direction not in directions:
            direction = source.direction
        post_hoc_test = _get_post_hoc_test(request)
        source_ranking = rank_by_source(study, source, direction, post_hoc_test)
        context |= {
            "result": source_ranking,
            "directions": directions,
            "direction": direction,
            "post_hoc_tests": POST_HOC_TESTS,
            "post_hoc_test": post_hoc_test,
            "letters_note": describe_letters(post_hoc_test),
            "ranking_table": build_source_ranking_table(study, source_ranking),
            "means_chart": build_source_chart(study, source_ranking, source, direction),
        }
    return render_or_download(request, "rankings/single_source.html", context)


@study_view(Permission.VIEW, tab="rankings")
def show_all_measures(request: HttpRequest, study: Study) -> HttpResponseBase:
    """Show the product means of every metric, and the correlations between metrics."""
    post_hoc_test = _get_post_hoc_test(request)
    context = {
        "measures_table": build_measures_table(study, post_hoc_test),
        "correlations_table": build_correlations_table(study),
        "post_hoc_tests": POST_HOC_TESTS,
        "post_hoc_test": post_hoc_test,
    }
    return render_or_download(request, "rankings/all_measures.html", context)
