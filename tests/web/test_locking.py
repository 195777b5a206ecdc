"""Row locks. The tests of concurrency use a second database connection in a thread."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from django.db import connection, transaction
from django.db.transaction import TransactionManagementError

from webapp.core.locking import lock_rows
from webapp.studies.models import Sample, Study

BLOCKED_SECONDS = 0.3
TIMEOUT_SECONDS = 30


@pytest.fixture
def study():
    return Study.objects.create(slug="trial", name="Trial")


@pytest.fixture
def submit_transaction():
    """A function that calls its arguments in a transaction on another connection, and returns the future."""

    def run_transaction(function, *args, **kwargs):
        try:
            with transaction.atomic():
                return function(*args, **kwargs)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as executor:
        yield lambda *args, **kwargs: executor.submit(run_transaction, *args, **kwargs)


@pytest.mark.parametrize(("slug", "expected_result"), [("trial", True), ("other", False)])
def test_lock_rows_returns_whether_any_row_matched(study, slug, expected_result):
    with transaction.atomic():
        assert lock_rows(Study.objects.filter(slug=slug)) is expected_result


def test_lock_rows_outside_transaction_raises(study):
    with pytest.raises(TransactionManagementError):
        lock_rows(Study.objects.all())


def test_lock_rows_accepts_queryset_with_outer_join(study):
    study.samples.create(name="1")
    with transaction.atomic():
        assert lock_rows(Sample.objects.filter(product__name__isnull=True))


def test_lock_rows_blocks_other_transaction_until_commit(study, submit_transaction):
    with transaction.atomic():
        lock_rows(Study.objects.all())
        future = submit_transaction(lock_rows, Study.objects.all())
        assert not wait([future], BLOCKED_SECONDS).done
    assert future.result(TIMEOUT_SECONDS)


def test_lock_rows_after_blocking_excludes_row_that_no_longer_matches(study, submit_transaction):
    with transaction.atomic():
        Study.objects.update(name="Renamed")
        future = submit_transaction(lock_rows, Study.objects.filter(name="Trial"))
        assert not wait([future], BLOCKED_SECONDS).done
    assert not future.result(TIMEOUT_SECONDS)


@pytest.mark.postgres
def test_lock_rows_allows_insert_that_refers_to_locked_row(study, submit_transaction):
    with transaction.atomic():
        lock_rows(Study.objects.all())
        submit_transaction(study.products.create, name="A").result(TIMEOUT_SECONDS)


@pytest.mark.postgres
def test_lock_rows_does_not_lock_joined_rows(study, submit_transaction):
    study.samples.create(name="1")
    with transaction.atomic():
        assert lock_rows(Sample.objects.filter(study__slug="trial"))
        assert submit_transaction(lock_rows, Study.objects.all()).result(TIMEOUT_SECONDS)
