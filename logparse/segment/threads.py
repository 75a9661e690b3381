"""Shares work among threads. That pays only for work that releases the GIL."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from itertools import chain, islice
from queue import SimpleQueue
from typing import Generic, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def default_jobs() -> int:
    return min(os.cpu_count() or 1, 8)


class _Task(Generic[_Item, _Result]):
    """A future. `concurrent.futures` has one, but importing it would add a tenth to a short run."""

    def __init__(self, item: _Item) -> None:
        self.item = item
        self.is_cancelled = False
        self.outcome: SimpleQueue[tuple[_Result] | BaseException] = SimpleQueue()

    def result(self) -> _Result:
        outcome = self.outcome.get()
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome[0]


def _serve(work: Callable[[_Item], _Result], tasks: SimpleQueue[_Task[_Item, _Result] | None]) -> None:
    while task := tasks.get():
        try:
            if not task.is_cancelled:
                task.outcome.put((work(task.item),))
        except BaseException as error:
            task.outcome.put(error)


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
    if jobs == 1 or len(first) < 2:
        yield from map(work, chain(first, rest))
    else:
        yield from _map_on_threads(work, chain(first, rest), jobs, stop)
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
    tasks: SimpleQueue[_Task[_Item, _Result] | None] = SimpleQueue()
    pending: deque[_Task[_Item, _Result]] = deque()
    threads: list[threading.Thread] = []
    try:
        for item in items:
            if len(threads) < jobs:
                thread = threading.Thread(target=_serve, args=(work, tasks), daemon=True)
                thread.start()
                threads.append(thread)
            pending.append(_Task(item))
            tasks.put(pending[-1])
            if len(pending) == 2 * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if stop:
            stop.set()
        for task in pending:
            task.is_cancelled = True
        for _ in threads:
            tasks.put(None)
        if not sys.is_finalizing():  # by then, the threads can never finish
            for thread in threads:
                thread.join()
