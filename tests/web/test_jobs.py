"""Job kinds, and the claiming, cancellation and recovery of jobs."""

import dataclasses
import datetime as dt
import threading
import time
from typing import get_type_hints

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.utils import timezone
from django.utils.module_loading import import_string

from foodqc.errors import FoodQCError
from tests.polling import wait_until
from webapp.imports.job_kinds import GENERATE_TILES, IMPORT_FILES
from webapp.imports.schemas import TileParams
from webapp.jobs import broker, runner, services
from webapp.jobs.kinds import list_job_kinds, register_job_kinds
from webapp.jobs.models import Job
from webapp.jobs.responses import get_follow_url
from webapp.jobs.schemas import SummaryResult
from webapp.registry.job_kinds import COMPARE_VERSIONS


@pytest.fixture
def enqueue_handler(study_client, monkeypatch):
    """A function that queues a job which runs the given handler."""

    def enqueue_handler(handler):
        monkeypatch.setattr(runner, "import_string", lambda path: handler)
        return services.enqueue_job(study_client.study, study_client.owner, GENERATE_TILES, "Test job", TileParams())

    return enqueue_handler


def get_status(job):
    job.refresh_from_db()
    return job.status


def start_worker_thread(job):
    def run_job_and_disconnect():
        runner.run_job(job.pk)
        connection.close()

    thread = threading.Thread(target=run_job_and_disconnect)
    thread.start()
    return thread


def return_summary(context, params):
    return SummaryResult(summary="ok")


def report_progress_until_interrupted(context, params):
    for _ in range(3000):
        context.report_progress(0.5, "Halfway")
        time.sleep(0.01)
    return SummaryResult(summary="Not interrupted")


def create_failing_handler(error):
    def raise_error(context, params):
        raise error

    return raise_error


def simulate_lost_worker(job):
    expired_heartbeat = timezone.now() - dt.timedelta(hours=1)
    Job.objects.filter(pk=job.pk).update(status="running", attempts=job.attempts + 1, heartbeat_at=expired_heartbeat)
    services.requeue_stale_jobs()
    return get_status(job)


def test_job_kind_handlers_match_declared_schemas():
    for kind in list_job_kinds():
        context_type, params_type, result_type = get_type_hints(import_string(kind.handler)).values()
        assert (context_type, params_type, result_type) == (runner.JobContext, kind.params_type, kind.result_type)


def test_register_job_kinds_duplicate_name_is_rejected():
    with pytest.raises(ImproperlyConfigured, match="name='tiles'"):
        register_job_kinds(dataclasses.replace(GENERATE_TILES, queue="train"))


def test_enqueue_job_with_equal_params_returns_queued_job(enqueue_handler):
    assert enqueue_handler(return_summary) == enqueue_handler(return_summary)


def test_run_job_concurrent_deliveries_run_handler_once(enqueue_handler):
    contexts = []

    def record_call(context, params):
        contexts.append(context)
        return return_summary(context, params)

    job = enqueue_handler(record_call)
    threads = [start_worker_thread(job) for _ in range(4)]
    for thread in threads:
        thread.join()
    assert (get_status(job), len(contexts), job.result) == ("done", 1, {"summary": "ok"})


def test_running_job_shows_progress_and_stops_when_cancelled(study_client, enqueue_handler):
    job = enqueue_handler(report_progress_until_interrupted)
    thread = start_worker_thread(job)
    wait_until(lambda: "Halfway · 50%" in study_client.get_page("job-progress", job.pk).text, "progress")
    study_client.post_form("job-cancel", job.pk)
    thread.join()
    assert get_status(job) == "cancelled"


def test_retry_cancelled_job_queues_it_and_clears_cancel_request(study_client, enqueue_handler):
    job = enqueue_handler(return_summary)
    Job.objects.update(status="cancelled", cancel_requested=True, attempts=1)
    study_client.post_form("job-retry", job.pk)
    assert (get_status(job), job.cancel_requested) == ("queued", False)


def test_job_page_expected_error_shows_message(study_client, enqueue_handler):
    job = enqueue_handler(create_failing_handler(FoodQCError("Too few samples.")))
    study_client.run_queued_jobs()
    assert "Too few samples." in study_client.get_page("job", job.pk).text


def test_job_page_unexpected_error_hides_message(study_client, enqueue_handler):
    job = enqueue_handler(create_failing_handler(KeyError("/secret/path")))
    study_client.run_queued_jobs()
    html = study_client.get_page("job", job.pk).text
    assert "unexpected" in html
    assert "/secret/path" not in html


@pytest.fixture
def version_comparison_job(study_client):
    """A finished job whose result has a key `errors`, which holds mean errors and not skipped inputs."""
    result = {"summary": "v2 is better.", "url": study_client.get_url("images"), "errors": [0.5, 0.25]}
    return study_client.study.jobs.create(kind=COMPARE_VERSIONS.name, title="Compare", status="done", result=result)


def test_job_page_result_with_kind_specific_errors_key_shows_summary(study_client, version_comparison_job):
    assert "v2 is better." in study_client.get_page("job", version_comparison_job.pk).text


def test_job_page_follow_without_skipped_inputs_redirects_to_output(study_client, version_comparison_job):
    response = study_client.client.get(get_follow_url(version_comparison_job))
    assert (response.status_code, response.url) == (302, version_comparison_job.result["url"])


def test_job_page_follow_with_skipped_inputs_lists_them(study_client):
    result = {"summary": "Done.", "url": study_client.get_url("images"), "problems": ["a.png is damaged."]}
    job = study_client.study.jobs.create(kind=IMPORT_FILES.name, title="Import", status="done", result=result)
    assert "a.png is damaged." in study_client.client.get(get_follow_url(job)).text


def test_requeue_stale_jobs_after_three_lost_workers_fails_job(enqueue_handler):
    job = enqueue_handler(return_summary)
    assert [simulate_lost_worker(job) for _ in range(3)] == ["queued", "queued", "failed"]
    assert "out of memory" in job.error


def test_run_job_with_expired_claim_stores_no_result(enqueue_handler):
    def lose_claim(context, params):
        Job.objects.update(attempts=2)
        context.confirm_claim()
        return SummaryResult(summary="stale")

    job = enqueue_handler(lose_claim)
    runner.run_job(job.pk)
    assert (get_status(job), job.result) == ("running", {})


@pytest.fixture
def published_in_transaction(study_client, monkeypatch):
    """Starts a job through the API. The list records, for each publication, whether a transaction was open."""
    calls = []
    monkeypatch.setattr(broker, "publish_job", lambda job: calls.append(connection.in_atomic_block))
    study_client.call_api("post", "measurements/", {})
    return calls


def test_enqueue_job_publishes_after_commit(published_in_transaction):
    assert published_in_transaction == [False]


@pytest.mark.parametrize(("age_minutes", "expected_calls"), [(0, [False]), (5, [False, False])])
def test_requeue_stale_jobs_republishes_only_old_messages(published_in_transaction, age_minutes, expected_calls):
    Job.objects.update(sent_at=timezone.now() - dt.timedelta(minutes=age_minutes))
    services.requeue_stale_jobs()
    assert published_in_transaction == expected_calls
