"""Looks for the next slow path: `python -m benchmarks.sweep [--seed N] [COMMAND...]`.

It runs every command, in each format and through the library, into a pipe, on ZooKeeper and KRaft clusters of
a shape that the seed draws, and of ten times that along each dimension. It prints the worst gaps first, and
exits with 1 if anything grows more than 12 times, or a format costs over 3 times the fastest.
Times are processor times, without Python's start: each run is a fork of this process.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

import logparse
from benchmarks.shapes import Shape, write_cluster
from logparse.cli import COMMANDS, main
from tests.support.encoder import T0

MOST_GROWTH, MOST_WIDTH = 12, 3
LEAST_SECONDS = 0.1
"""Python takes that long to start, so nobody notices a smaller time."""
QUESTIONS = {
    "plan": ["--free 1GiB"],
    "explain": ["", "--key key-3"],
    "compaction": ["", "--deep", "--key key-3"],
    "replicas": ["", "--deep"],
    "ls": ["", "--deep"],
    "top": ["", "--deep"],
    "verify": ["", "--records"],
    "dump": ["", "--batches", "--committed", "--decode"],
    "export": ["-o OUT"],
    "repair": ["-o OUT --stopped"],
    "capture": ["-o OUT"],
    "report": ["-o OUT"],
    "watch": [],  # it does not end; `python -m benchmarks watch-idle` times it
    "restore": [],  # it needs a broker
}
LIBRARY = "summary", "predict", "explain", "capacity", "groups", "compaction", "replicas", "history"
ITERATORS = "iter_messages", "iter_batches", "iter_record_batches"


class Job(NamedTuple):
    question: str
    form: str
    run: Callable[[Path, Path], object]


def _command(words: list[str], path: Path, output: Path) -> None:
    name, *options = (str(output) if word == "OUT" else word for word in words)
    main([name, str(path), *options, "--now", str(T0)])


def _library(name: str, path: Path, _: Path) -> None:
    inspection, function = logparse.inspect(path, now=T0), getattr(logparse, name)
    for _item in function(inspection, []) if name in ITERATORS else [function(inspection)]:
        pass


def iter_jobs() -> Iterator[Job]:
    for name in COMMANDS:
        options = main.get_command(click.Context(main), name).params
        forms = next((option.type.choices for option in options if "--format" in option.opts), [""])
        for question in QUESTIONS.get(name, [""]):
            for form in forms:
                if (question, form) != ("--decode", "kafka"):
                    words = [name, *question.split(), *(["--format", form] if form else [])]
                    yield Job(f"{name} {question}".strip(), form, partial(_command, words))
    for name in (*LIBRARY, *ITERATORS):
        yield Job(name, "library", partial(_library, name))


def cpu_seconds(job: Job, path: Path, scratch: Path) -> float:
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.dup2(writer, 1)
        os.dup2(os.open(scratch / "errors", os.O_WRONLY | os.O_CREAT), 2)
        status = 2
        try:
            job.run(path, scratch / "output")
            status = 0
        except SystemExit as end:
            status = end.code or 0
        finally:
            sys.stdout.flush()
            os._exit(status)
    os.close(writer)
    while os.read(reader, 1 << 20):
        pass
    os.close(reader)
    _, status, usage = os.wait4(child, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{job.question} {job.form} failed on {path}: {(scratch / 'errors').read_text()}")
    return usage.ru_utime + usage.ru_stime


def iter_gaps(jobs: list[Job], shape: Shape, top: Path, *, is_kraft: bool) -> Iterator[tuple[float, str]]:
    """Each gap as a share of what is allowed."""

    def times(shape: Shape) -> dict[Job, float]:
        path = write_cluster(top / "cluster", shape, is_kraft=is_kraft)
        print(f"timing {shape}", file=sys.stderr, flush=True)
        found = {job: max(LEAST_SECONDS, cpu_seconds(job, path, top / "scratch")) for job in jobs}
        shutil.rmtree(path)
        return found

    usual = times(shape)
    for dimension in Shape._fields:
        large, where = times(shape.tenfold(dimension)), f"{dimension}, {'KRaft' if is_kraft else 'ZooKeeper'}"
        fastest = defaultdict[str, float](lambda: float("inf"))
        for job, seconds in large.items():
            if job.form != "library":
                fastest[job.question] = min(fastest[job.question], seconds)
        for job, seconds in large.items():
            growth, width, what = (
                seconds / usual[job],
                seconds / fastest[job.question],
                f"{job.question} {job.form}",
            )
            yield growth / MOST_GROWTH, f"{growth:5.1f}x for ten times the {where}: {what}, {seconds:.2f} s"
            yield (
                width / MOST_WIDTH,
                f"{width:5.1f}x the fastest format, with many {where}: {what}, {seconds:.2f} s",
            )


def sweep() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("commands", nargs="*", help="Run only these.")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lines", type=int, default=15, help="Print this many gaps, and all that are over.")
    given = parser.parse_args()
    jobs = [job for job in iter_jobs() if not given.commands or job.question.split()[0] in given.commands]
    shape = Shape.drawn(given.seed)
    print(f"{len(jobs)} jobs on {shape}", flush=True)
    with tempfile.TemporaryDirectory() as top:
        gaps = [gap for kraft in (True, False) for gap in iter_gaps(jobs, shape, Path(top), is_kraft=kraft)]
    over = sum(share > 1 for share, _ in gaps)
    for share, line in sorted(gaps, reverse=True)[: max(over, given.lines)]:
        print("OVER" if share > 1 else "ok  ", line)
    return int(over > 0)


if __name__ == "__main__":
    sys.exit(sweep())
