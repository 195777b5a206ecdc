"""Thread-based parallelism. Image decoders and OpenCV release the GIL, so threads use several cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from foodqc.errors import FoodQCError

THREAD_COUNT = min(8, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, R | FoodQCError]]:
    """Yield `(item, function(item))` in input order, computing about `2 * THREAD_COUNT` results in advance.

    A `FoodQCError` is yielded as its item's result, and the other items continue. Other exceptions propagate.
    """

    def process_item(item: T) -> tuple[T, R | FoodQCError]:
        try:
            return item, function(item)
        except FoodQCError as error:
            return item, error.with_traceback(None)

    pending: deque[Future[tuple[T, R | FoodQCError]]] = deque()
    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        for item in items:
            pending.append(executor.submit(process_item, item))
            if len(pending) > 2 * THREAD_COUNT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
