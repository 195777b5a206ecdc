"""An in-process cache of slow computations on a study, valid while the study's data is unchanged."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, cast

from webapp.studies import hooks
from webapp.studies.models import Study

MIN_COMPUTE_SECONDS = 0.03
"""Faster results are cached only for the request."""
MAX_AGE_SECONDS = 3600
MAX_ENTRIES = 200
_ACTIONS_WITHOUT_EFFECT = ("access", "assigned", "downloaded", "published")
"""The values of `Change.action` that alter no data."""
_DATA_VERSION_KEY = "data_version"


@dataclass(frozen=True)
class _CacheEntry:
    study_id: int
    data_version: object
    created_at: float
    """From `time.monotonic`."""
    result: object


_entries: dict[Hashable, _CacheEntry] = {}
_lock = threading.Lock()


def _load_data_version(study: Study) -> object:
    """Return a value that differs after any write to the study's data.

    Services log each change, and other writers register in `data_version_providers`. The version covers several
    recent changes, because transactions need not commit in the order of their identifiers.
    """
    change_ids = study.changes.exclude(action__in=_ACTIONS_WITHOUT_EFFECT).values_list("pk", flat=True)[:20]
    return list(change_ids), hooks.data_version_providers(study)


def _store_entry(key: Hashable, new_entry: _CacheEntry) -> None:
    """Store `new_entry`, and evict the stale entries of its study and the oldest beyond `MAX_ENTRIES`."""
    with _lock:
        stale_keys = [
            entry_key
            for entry_key, entry in _entries.items()
            if entry.study_id == new_entry.study_id and entry.data_version != new_entry.data_version
        ]
        for evicted_key in [*stale_keys, *list(_entries)[:-MAX_ENTRIES]]:
            _entries.pop(evicted_key, None)
        _entries[key] = new_entry


def _get_or_compute(study: Study, key: Hashable, compute: Callable[[], object]) -> object:
    request_cache = {} if study.request_cache is None else study.request_cache
    if key in request_cache:
        return request_cache[key]
    if _DATA_VERSION_KEY not in request_cache:
        request_cache[_DATA_VERSION_KEY] = _load_data_version(study)
    data_version = request_cache[_DATA_VERSION_KEY]
    start_time = time.monotonic()
    entry = _entries.get(key)
    if entry and entry.data_version == data_version and start_time - entry.created_at < MAX_AGE_SECONDS:
        return entry.result
    result = compute()
    request_cache[key] = result
    if time.monotonic() - start_time > MIN_COMPUTE_SECONDS:
        _store_entry(key, _CacheEntry(study.pk, data_version, start_time, result))
    return result


def cache_per_study[**P, R](function: Callable[Concatenate[Study, P], R]) -> Callable[Concatenate[Study, P], R]:
    """Cache `function`, whose arguments after the study must be hashable. Callers must not mutate the result."""

    @wraps(function)
    def call_cached(study: Study, /, *args: P.args, **kwargs: P.kwargs) -> R:
        # `created_at` distinguishes studies that reuse a primary key.
        key = (function, study.pk, study.created_at, args, tuple(kwargs.items()))
        return cast(R, _get_or_compute(study, key, lambda: function(study, *args, **kwargs)))

    return call_cached
