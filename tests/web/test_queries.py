"""The number of queries of each page and list is bounded, and does not grow with the data."""

import json

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.factories import create_steak_jpeg
from tests.web.routes import build_url, list_study_routes
from webapp.studies import cache

MAX_LIST_QUERY_COUNT = 30
MAX_PAGE_QUERY_COUNT = 80
UNMEASURED_STATUSES = {
    "api-versions-estimate": 400,  # Needs a model of readings.
    "version-comparison": 302,  # Shows a finished job's result.
    "heat-map": 302,  # Shows a finished job's result.
    "next-review": 302,
    "probe": 302,  # Needs a `resnet18-head` version.
}
"""The routes whose GET response is neither 200 nor 405 (POST only). Every other route must render its content."""


def count_queries(study_client, record_ids):
    """Return the query count of each route by name, after checking that the request did the route's work."""
    query_counts = {}
    unexpected_statuses = {}
    query_strings = {
        "api-sources-ranking": {"by": f"attribute:{record_ids['attributes']}"},
        "round-record": {"download": "round.csv"},
    }
    for name, route in list_study_routes():
        url = build_url(route, study_client.study, record_ids)
        with CaptureQueriesContext(connection) as queries:
            status = study_client.client.get(url, query_strings.get(name)).status_code
        if status == 200:
            query_counts[name] = len(queries)
        elif status != 405:
            unexpected_statuses[name] = status
    assert unexpected_statuses == UNMEASURED_STATUSES
    return query_counts


def add_images(study_client, first_index):
    """Import four images with annotations, scores, readings and estimates."""
    indices = range(first_index, first_index + 4)
    images = {f"Brand A/more{index}.jpg": create_steak_jpeg(index, 9) for index in indices}
    annotation = json.dumps({"shapes": [{"label": "fat", "points": [[0, 0], [9, 0], [9, 9]]}] * 2})
    annotations = {path.replace(".jpg", ".json"): annotation for path in images}
    table = "image,marbling,brix\n" + "\n".join(f"{path},4,3" for path in images)
    files = images | annotations | {"t.csv": table}
    study_client.import_files(files, naming="{product}/{sample}", estimate_with=study_client.version.pk)


def get_max_query_count(route_name):
    is_plain_list = route_name.endswith("-list") and "verdicts" not in route_name
    return MAX_LIST_QUERY_COUNT if is_plain_list else MAX_PAGE_QUERY_COUNT


def test_query_count_with_more_data_is_constant_and_bounded(trained_study_client, record_ids, monkeypatch):
    monkeypatch.setattr(cache, "MIN_COMPUTE_SECONDS", 1e9)  # Nothing is cached between requests.
    add_images(trained_study_client, 100)
    count_queries(trained_study_client, record_ids)  # Creates the previews.
    counts_before = count_queries(trained_study_client, record_ids)
    add_images(trained_study_client, 200)
    counts_after = count_queries(trained_study_client, record_ids)
    assert counts_after.keys() == counts_before.keys()
    assert {
        name: (counts_before[name], count) for name, count in counts_after.items() if count > counts_before[name]
    } == {}
    assert {name: count for name, count in counts_after.items() if count > get_max_query_count(name)} == {}
