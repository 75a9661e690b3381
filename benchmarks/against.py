"""Times this checkout against another: `python -m benchmarks.against FOLDER [NAME...]`.

The other, such as the last release, must be built in place.
The two take turns, and the least of each one's runs counts.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.compressed import CODECS, RARE_KEY, RARE_TEXT
from benchmarks.datasets import prepare
from tests.support.encoder import T0

HERE = Path(__file__).resolve().parent.parent
ITERATE = """import logparse, sys
for _ in logparse.iter_messages(logparse.inspect(sys.argv[1], topics=["events"]), []): pass"""


class Job(NamedTuple):
    dataset: str
    arguments: str
    """Those of `segments`, after PATH. Without any, the library iterates."""
    is_portable: bool = False


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: float


JOBS = {
    "start-predict": Job("few-partitions", "predict"),
    "start-dump": Job("few-partitions", "dump --format jsonl"),
    **{f"key-{c}": Job(f"orders-{c}", f"dump --topic events --key {RARE_KEY}") for c in CODECS},
    **{f"jsonl-{c}": Job(f"orders-{c}", "dump --topic events --format jsonl") for c in CODECS},
    "grep": Job("orders-lz4", f"dump --topic events --grep {RARE_TEXT}"),
    "csv": Job("orders-lz4", "dump --topic events --format csv"),
    "kafka": Job("orders-lz4", "dump --topic events --format kafka --print-data-log"),
    "verify-records": Job("orders-lz4", "verify --records"),
    "key-small": Job("healthy-small", "dump --topic events --key absent"),
    "scan-large": Job("large-batches", "ls --deep"),
    "scan-small": Job("small-batches", "ls --deep"),
    "scan-damaged": Job("half-bad-small", "verify"),
    "export": Job("orders-lz4", "export --topic events -o OUT"),
    "export-avro": Job("orders-avro", "export --topic events -o OUT"),
    "export-jsonl": Job("orders-lz4", "export --topic events --format jsonl -o OUT"),
    "metadata": Job("metadata-log", "predict"),
    "groups": Job("commits", "groups"),
    "iterator": Job("orders-lz4", ""),
    "portable": Job("orders-lz4", "dump --topic events --format jsonl --to-offset 99999", is_portable=True),
}


def run_once(checkout: Path, job: Job, path: Path, output: Path) -> Cost:
    shutil.rmtree(output, ignore_errors=True)
    name, *options = job.arguments.replace("OUT", str(output)).split() or [""]
    command = (
        ["-m", "logparse", name, str(path), *options, "--now", str(T0)]
        if name
        else ["-c", ITERATE, str(path)]
    )
    environment = os.environ | {"PYTHONPATH": str(checkout), "SEGMENTS_PORTABLE": str(int(job.is_portable))}
    launcher = [sys.executable, HERE / "benchmarks" / "launcher.py", "0", "null", sys.executable, *command]
    told = subprocess.run(launcher, cwd=checkout, env=environment, capture_output=True, check=True).stdout
    status, seconds, peak_bytes, cpu_seconds = map(float, told.split())
    if status != job.dataset.startswith("half-bad"):
        sys.exit(f"{' '.join(command)} exited with {status:.0f} in {checkout}")
    return Cost(seconds, cpu_seconds, peak_bytes / 2**20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("names", nargs="*", help="Run only the jobs whose names begin so.")
    parser.add_argument("--data", type=Path, default=HERE / "build" / "benchmarks")
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_intermixed_args()
    print(f"{'job':16}{'wall':>22}{'processor':>22}{'MiB':>14}")
    for name, job in JOBS.items():
        if name.startswith(tuple(given.names or [""])):
            path, output = prepare(job.dataset, given.data, 1), given.data / "output"
            turns = [[run_once(c, job, path, output) for c in (HERE, given.other)] for _ in range(given.runs)]
            ours, theirs = (Cost(*map(min, zip(*costs, strict=True))) for costs in zip(*turns, strict=True))
            times = (f"{a:.2f} / {b:.2f} s {a / b:5.2f}x" for a, b in zip(ours[:2], theirs[:2], strict=True))
            print(
                f"{name:16}{next(times):>22}{next(times):>22}{ours.mib:8.0f} /{theirs.mib:4.0f}", flush=True
            )


if __name__ == "__main__":
    main()
