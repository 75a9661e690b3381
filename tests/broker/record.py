"""Make the recordings in fixtures/ again, from real brokers: python -m tests.broker.record [NAME...]"""

import argparse
import shutil
import tempfile
from functools import partial
from pathlib import Path

from tests.broker.jars import KAFKA_3, KAFKA_4_3
from tests.broker.scenarios import demo, failover, kraft, tutorial, zookeeper

FIXTURES = Path(__file__).parents[2] / "fixtures"
RECORDINGS = {
    "demo": demo.record,
    "tutorial": tutorial.record,
    "kafka-4.3-edges": partial(kraft.record, KAFKA_4_3),
    "kafka-3.9": partial(kraft.record, KAFKA_3),
    "kafka-2.8": zookeeper.record,
    "failover": failover.record,
}


def remake(name):
    """Replace one fixture. A failure leaves the old one in place, and the broker's files for a look."""
    scratch = Path(tempfile.mkdtemp(prefix=f"record-{name}-"))
    print(f"{name}: recording in {scratch}", flush=True)
    RECORDINGS[name](scratch / "broker", scratch / "recording")
    shutil.rmtree(FIXTURES / name, ignore_errors=True)
    shutil.copytree(scratch / "recording", FIXTURES / name)
    shutil.rmtree(scratch)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {' '.join(RECORDINGS)}")
    names = parser.parse_args().names or list(RECORDINGS)
    if unknown := [name for name in names if name not in RECORDINGS]:
        parser.error(f"no such recording: {', '.join(unknown)}")
    for name in names:
        remake(name)


if __name__ == "__main__":
    main()
