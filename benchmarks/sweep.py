"""Looks for the next slow path: `python -m benchmarks.sweep [--seed N] [COMMAND...]`.

For each dimension, the seed draws a ZooKeeper or a KRaft cluster. The sweep runs every command on it, in
each format and through the library, into a pipe, at a usual size and at ten times that. It prints the worst
gaps first, and exits with 1 if anything grows more than 12 times, or a format costs over 3 times the fastest.
Times are processor times, without Python's start and imports: each run is a fork of this process.

Two commands are left out. `restore` needs a broker, and `python -m benchmarks.restore` times it. `confirm`
reads no cluster, but only what one printed command names.
"""

import argparse
import gc
import importlib
import os
import pkgutil
import resource
import shutil
import sys
import tempfile
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

import logparse
from benchmarks.shapes import USUAL_SIZES, Shape, write_cluster
from logparse.cli import COMMANDS, main
from tests.support.encoder import T0

MOST_GROWTH, MOST_WIDTH = 12, 3
LEAST_SECONDS = 0.1
"""Python takes that long to start, so nobody notices a smaller time."""
MOST_SECONDS = 20
"""A run is ended then, and counts as over."""
QUESTIONS = {
    "plan": ["--free 1GiB"],
    "explain": ["", "--key key-0"],
    "compaction": ["", "--deep", "--key key-0"],
    "replicas": ["", "--deep"],
    "ls": ["", "--deep"],
    "top": ["", "--deep"],
    "verify": ["", "--records"],
    "dump": ["", "--batches", "--committed", "--decode", "--include-deleted"],
    "export": ["-o OUT"],
    "repair": ["-o OUT --stopped"],
    "capture": ["-o OUT"],
    "report": ["-o OUT"],
    "watch": ["--for 1ms"],
    "restore": [],
}
"""Any other command is run once, with no option."""
CALLS: dict[str, tuple[str, Callable[[logparse.Inspection, Path], object]]] = {
    "inspect": ("ls", lambda *_: None),
    "plan": ("plan --free 1GiB", lambda found, _: logparse.plan(found, 1 << 30)),
    "find_records": ("explain --key key-0", lambda found, _: logparse.find_records(found, key="key-0")),
    "repair": ("repair -o OUT --stopped", lambda found, output: logparse.repair(found, output, stopped=True)),
    "iter_messages": ("dump", lambda found, _: deque(logparse.iter_messages(found, []), 0)),
    "iter_batches": ("dump --batches", lambda found, _: deque(logparse.iter_batches(found, []), 0)),
    "iter_record_batches": (
        "export -o OUT",
        lambda found, _: deque(logparse.iter_record_batches(found, []), 0),
    ),
}
"""Each with the question that it answers. Any other function of the library takes only an inspection."""


class Job(NamedTuple):
    question: str
    form: str
    run: Callable[[Path, Path], object]
    is_library: bool = False
    """A function prints nothing, so no format is held to its time."""

    def __str__(self) -> str:
        return f"logparse.{self.form}()" if self.is_library else f"{self.question} {self.form}".strip()


class Gap(NamedTuple):
    share: float
    """Of what is allowed."""
    text: str

    def __str__(self) -> str:
        return f"{'OVER' if self.share > 1 else 'ok':4} {self.text}"


def _command(words: list[str], path: Path, output: Path) -> None:
    name, *options = (str(output) if word == "OUT" else word for word in words)
    clock = [] if name == "watch" else ["--now", str(T0)]  # it takes only the real one
    main([name, str(path), *options, *clock])


def _library(name: str, path: Path, output: Path) -> None:
    inspection = logparse.inspect(path, now=T0, deep=name in ("verify", "repair"))
    if name in CALLS:
        CALLS[name][1](inspection, output)
    else:
        getattr(logparse, name)(inspection)


def iter_jobs() -> Iterator[Job]:
    for name in COMMANDS:
        options = main.get_command(click.Context(main), name).params
        formats = next((option.type.choices for option in options if "--format" in option.opts), [""])
        for question in QUESTIONS.get(name, [""]):
            for chosen in formats:
                form = chosen and f"--format {chosen}"
                if chosen == "kafka" and question != "--batches":
                    form += " --print-data-log"  # or it would print no records
                if (question, chosen) != ("--decode", "kafka"):  # which is refused
                    words = [name, *question.split(), *form.split()]
                    yield Job(f"{name} {question}".strip(), form, partial(_command, words))
    for name in filter(str.islower, logparse.__all__):
        yield Job(CALLS[name][0] if name in CALLS else name, name, partial(_library, name), is_library=True)


def import_everything() -> None:
    for module in pkgutil.walk_packages(logparse.__path__, "logparse."):
        if module.name != "logparse.__main__":
            with suppress(ImportError):  # an extra that no job needs
                importlib.import_module(module.name)
    gc.freeze()


class FailureError(Exception):
    pass


def cpu_seconds(work: Callable[[], object], most_seconds: int = resource.RLIM_INFINITY) -> float:
    """It is done in a fork, whose output is read and dropped."""
    reader, writer = os.pipe()
    with tempfile.TemporaryFile("w+") as errors:
        if not (child := os.fork()):
            os.close(reader)  # or it would wait for ever if the sweep were killed
            os.dup2(writer, 1)
            os.dup2(errors.fileno(), 2)
            resource.setrlimit(resource.RLIMIT_CPU, (most_seconds, most_seconds))
            os._exit(_status_of(work))
        os.close(writer)
        while os.read(reader, 1 << 20):
            pass
        os.close(reader)
        _, status, usage = os.wait4(child, 0)
        seconds = usage.ru_utime + usage.ru_stime
        if (code := os.waitstatus_to_exitcode(status)) not in (0, 1):
            errors.seek(0)
            raise FailureError(f"status {code} after {seconds:.1f} s: {errors.read().strip()[-300:]}")
    return seconds


def _status_of(work: Callable[[], object]) -> int:
    try:
        work()
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 2
    finally:
        sys.stdout.flush()
    return 0


class Timer:
    """Times jobs on one cluster, which it writes when it is first needed."""

    def __init__(self, shape: Shape, path: Path) -> None:
        self._shape, self._path, self._output = shape, path, path.with_name("output") / "output"
        self.seconds: dict[Job, float] = {}
        """The least that each job has taken."""

    def time(self, job: Job) -> float:
        if not self._path.exists():
            cpu_seconds(partial(write_cluster, self._path, self._shape))
        shutil.rmtree(self._output.parent, ignore_errors=True)
        self._output.parent.mkdir()
        taken = cpu_seconds(partial(job.run, self._path, self._output), MOST_SECONDS)
        self.seconds[job] = min(taken, self.seconds.get(job, taken))
        return self.seconds[job]


def iter_gaps(jobs: list[Job], shape: Shape, dimension: str, folder: Path) -> Iterator[Gap]:
    """A job that is quick at the large size has no gap. One that seems to be over gets a second run."""
    usual, large = Timer(shape, folder / "usual"), Timer(shape.tenfold(dimension), folder / "large")
    for job in jobs:
        try:
            large.time(job)
        except FailureError as failure:
            yield Gap(float("inf"), f"{job} failed on {folder.name}: {failure}")
    for job, seconds in large.seconds.items():
        if seconds <= MOST_WIDTH * LEAST_SECONDS:
            continue
        peers = (peer for peer in large.seconds if peer.question == job.question and not peer.is_library)
        fastest = max(LEAST_SECONDS, min((large.seconds[peer] for peer in peers), default=seconds))
        before = usual.time(job)
        if seconds > min(MOST_GROWTH * before, MOST_WIDTH * fastest):
            seconds = large.time(job)
        what, growth, width = f"{folder.name}: {job}, {seconds:.2f} s", seconds / before, seconds / fastest
        yield Gap(growth / MOST_GROWTH, f"{growth:4.1f}x for ten times the {what}")
        yield Gap(width / MOST_WIDTH, f"{width:4.1f}x the fastest format, with many {what}")


def sweep() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.sweep", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("commands", nargs="*", help="Run only these.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--dimension", action="append", choices=USUAL_SIZES, help="Grow only these.")
    parser.add_argument("--keep", type=Path, help="Keep the clusters in this folder, to profile on them.")
    parser.add_argument("--lines", type=int, default=15, help="Print this many gaps, and all that are over.")
    given = parser.parse_args()
    jobs = [job for job in iter_jobs() if not given.commands or job.question.split()[0] in given.commands]
    if not jobs:
        parser.error("the sweep has no such command")
    import_everything()
    gaps: list[Gap] = []
    for dimension in given.dimension or USUAL_SIZES:
        shape = Shape.drawn(given.seed, dimension)
        print(f"{len(jobs)} jobs on {shape.tenfold(dimension)}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(given.keep or scratch, f"seed-{given.seed}", dimension)
            found = list(iter_gaps(jobs, shape, dimension, folder))
        sys.stderr.writelines(f"{gap}\n" for gap in found if gap.share > 1)
        gaps += found
    over = sum(gap.share > 1 for gap in gaps)
    for gap in sorted(gaps, reverse=True)[: max(over, given.lines)]:
        print(gap)
    print(f"{over} over")
    return int(over > 0)


if __name__ == "__main__":
    sys.exit(sweep())
