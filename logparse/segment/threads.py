"""The one pool of threads. It pays only for work that releases the GIL, or waits."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from itertools import chain, islice
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def default_jobs() -> int:
    return min(os.cpu_count() or 1, 8)


def ordered_map(
    work: Callable[[_Item], _Result],
    items: Iterable[_Item],
    jobs: int | None = None,
    stop: threading.Event | None = None,
) -> Generator[_Result, None, None]:
    """Like `map`, but on `jobs` threads, and at most twice as many items ahead of the caller.

    The caller's own thread takes the items, so they may come from a `Blob`. An error, whether in `work` or
    in `items`, is raised after all the results before it. Close the generator to stop early.
    `stop` is set before the threads are waited for, so that long work can give up.
    """
    jobs = jobs or default_jobs()
    failures: list[Exception] = []
    rest = _until_failure(items, failures)
    first = list(islice(rest, 2))
    needs_threads, items = jobs > 1 and len(first) > 1, chain(iter(first), rest)
    del first  # an item can be large, so none is kept after its turn
    yield from _map_on_threads(work, items, jobs, stop) if needs_threads else map(work, items)
    if failures:
        raise failures[0]


def _until_failure(items: Iterable[_Item], failures: list[Exception]) -> Generator[_Item, None, None]:
    try:
        yield from items
    except Exception as error:
        failures.append(error)


def _map_on_threads(
    work: Callable[[_Item], _Result], items: Iterable[_Item], jobs: int, stop: threading.Event | None
) -> Generator[_Result, None, None]:
    from concurrent.futures import Future, ThreadPoolExecutor  # a short command never gets here

    pending: deque[Future[_Result]] = deque()
    pool = ThreadPoolExecutor(jobs)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) == 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if stop:
            stop.set()
        pool.shutdown(cancel_futures=True)
