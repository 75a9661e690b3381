"""Time `segments restore` against a plain confluent-kafka loop, into a real broker on loopback.

It needs what the broker tests need. The exit status is 1 when a target is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import Command
from benchmarks.measure import Bench
from benchmarks.targets import MemoryUnder, TimeAtMost
from tests.broker import jars
from tests.broker.cluster import running_broker


def into_new_topic(label: str, dataset: str, *words: object) -> Command:
    """A second run into one topic would write nothing, so the shell's process id names each run's topic."""
    script = 'exec "$@" "run-$$"'
    return Command(
        label, dataset, lambda folder: ["sh", "-c", script, "sh", *(str(w or folder) for w in words)]
    )


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.restore", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="in millions of records")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--data", type=Path, default=jars.CACHE / "benchmarks")
    arguments = parser.parse_args()
    bench = Bench(arguments.data, arguments.scale, arguments.runs)
    program, script = Path(sys.executable).with_name("segments"), Path(__file__).with_name("plain_restore.py")
    with tempfile.TemporaryDirectory() as home, running_broker(jars.KAFKA_4, Path(home)) as broker:
        options = "--topic", "events", "--bootstrap-server", broker.address, "--execute", "--into"
        ours = into_new_topic("`restore`", "orders-zstd", program, "restore", None, *options)
        plain = into_new_topic(
            "a plain loop", "orders-zstd", sys.executable, "-P", script, None, broker.address
        )
        verdicts = [target.judge(bench, ours) for target in (TimeAtMost(1, plain), MemoryUnder(250))]
    for command in ours, plain:
        took = bench.measure(command)
        print(f"{command.label}: {took.seconds:.2f} s, {took.cpu_seconds:.2f} s of CPU")
    for target, measured, holds in verdicts:
        print(f"{target}: {measured}, which {'holds' if holds else 'is missed'}")
    return 0 if all(verdict.holds for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
