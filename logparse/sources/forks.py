"""Shares work that is mostly system calls among processes. Threads would only fight over the GIL for it.

The processes are forks, because starting Python again takes longer than the work, and `multiprocessing`
is not in the single executable.
"""

import gc
import os
import pickle
import signal
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, cycle
from typing import IO, NoReturn, TypeVar

from logparse.segment.threads import ordered_map

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_ITEMS_IN_A_JOB = 32
_READS_IN_FLIGHT = 8
"""Whatever the number of cores: on a cold cache each file costs a read, and a disk serves several at once."""


def map_in_processes(
    work: Callable[[_Item], _Result], items: Sequence[_Item], most: int = _READS_IN_FLIGHT
) -> Generator[_Result, None, None]:
    """Like `map`, for work that changes nothing. What a process fails to deliver is done here instead."""
    jobs = [items[at : at + _ITEMS_IN_A_JOB] for at in range(0, len(items), _ITEMS_IN_A_JOB)]

    def run(job: Sequence[_Item]) -> list[_Result]:
        return [work(item) for item in job]

    if len(jobs) <= 2 or most == 1:
        yield from map(work, items)
    elif not _is_only_thread():
        yield from chain.from_iterable(ordered_map(run, jobs, most))
    else:
        count = min(most, len(jobs))
        with ExitStack() as workers:
            pipes: list[IO[bytes]] = []
            for number in range(count):
                with suppress(OSError):  # no more processes or files are allowed
                    _start(map(run, jobs[number::count]), pipes, workers)
            if len(pipes) < count:
                workers.close()
                yield from map(work, items)
                return
            for job, pipe in zip(jobs, cycle(pipes)):
                try:
                    results = pickle.load(pipe)
                except (EOFError, pickle.UnpicklingError):
                    results = run(job)
                yield from results


def _is_only_thread() -> bool:
    """In a fork, a lock that another thread held stays locked for ever. Only Linux lists every thread."""
    try:
        return len(os.listdir("/proc/self/task")) == 1
    except OSError:
        return False


def _start(results: Iterable[object], pipes: list[IO[bytes]], workers: ExitStack) -> None:
    """Adds the pipe from a new process. Signals are held back, so that no handler ever runs in it."""
    reading, writing = os.pipe()
    pipe = workers.enter_context(open(reading, "rb"))  # noqa: SIM115
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        if not (process := os.fork()):
            _serve(results, writing, [*pipes, pipe])
        workers.callback(_end, process)
        pipes.append(pipe)
    finally:
        os.close(writing)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _serve(results: Iterable[object], writing: int, inherited: list[IO[bytes]]) -> NoReturn:
    try:
        gc.freeze()  # the caller's garbage is the caller's to finalize
        for pipe in inherited:  # so that a write fails once the caller has gone
            pipe.close()
        with open(writing, "wb") as output:
            for result in results:
                pickler = pickle.Pickler(output, pickle.HIGHEST_PROTOCOL)
                pickler.dispatch_table = {memoryview: lambda view: (memoryview, (bytes(view),))}
                pickler.dump(result)
                output.flush()
    finally:
        os._exit(0)


def _end(process: int) -> None:
    with suppress(ChildProcessError, ProcessLookupError):  # the calling program may reap children itself
        if os.waitpid(process, os.WNOHANG)[0] == 0:
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)
