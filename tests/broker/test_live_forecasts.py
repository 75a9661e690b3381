"""The two answers that follow a broker as it works: growth estimates, and `watch`."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic, numbered, segment_bytes
from tests.broker.steady_load import steady_producer
from tests.broker.waiting import now_ms, sleep_until, wait_for
from tests.support.product import SEGMENTS, ask_about

WARM_UP_MS = 12_000
#: Bytes for each tick, segment size and retention.bytes. Each first deletion comes after about 40 s.
STREAMS = {
    "many-segments": (1000, 20_000, 400_000),
    "few-segments": (4000, 350_000, 1_300_000),
    "still-in-its-first": (500, 150_000, 80_000),
    "rolled-by-time": (2000, 10_000_000, 700_000),
}


def test_a_size_driven_deletion_comes_within_15_percent_of_the_estimate(tmp_path):
    settings = {"log.retention.check.interval.ms": 200}
    with running_broker(KAFKA_4, tmp_path, settings) as broker, JavaClient(broker) as client:
        topics = [
            Topic(name, segment_bytes(KAFKA_4, size) | {"retention.bytes": limit})
            for name, (_, size, limit) in STREAMS.items()
        ]
        client.create_topics(Topic("warm-up"), *topics)
        client.alter_topics({"rolled-by-time": {"segment.ms": 5000}})
        for _ in range(200):  # a cold JVM would not keep the pace
            client.produce("warm-up", numbered(1))

        def deletions():
            found = {topic: broker.log.events("deletion", directory=f"{topic}-0") for topic in STREAMS}
            return all(found.values()) and found

        with steady_producer(client, {topic: size for topic, (size, _, _) in STREAMS.items()}):
            sleep_until(now_ms() + WARM_UP_MS)
            answer = ask_about(broker, "predict")
            observed = wait_for(deletions, "a deletion in each topic")

    estimates = {row["topic"]: row for row in answer["estimates"]}
    for topic, (first, *_) in observed.items():
        row = estimates[topic]
        estimated_ms, waited_ms = (
            row["size_deletion_at_ms"] - answer["now_ms"],
            first.at_ms - answer["now_ms"],
        )
        print(f"{topic}: said {estimated_ms} ms, waited {waited_ms} ms, {estimated_ms / waited_ms - 1:+.1%}")
        assert (first.reason, first.offset) == ("retention.bytes", row["size_deletion_base_offset"])
        assert estimated_ms == pytest.approx(waited_ms, rel=0.15), topic


def held_under(pid, folder):
    """The files that a process has open or mapped."""
    held = Path(f"/proc/{pid}/maps").read_text().split()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            held.append(os.readlink(descriptor))
    return [path for path in held if path.startswith(str(folder))]


@contextlib.contextmanager
def watching(broker, output):
    command = [SEGMENTS, "watch", *broker.log_dirs, "--broker-config", broker.properties]
    with output.open("w") as file:
        process = subprocess.Popen(
            [*command, "--format", "jsonl", "--interval", "300ms"],
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
            # A shell starts its background jobs with SIGINT ignored, and children inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def test_watch_reports_what_the_broker_does_in_the_predicted_windows(tmp_path):
    period_ms, output = 6000, tmp_path / "events.jsonl"
    config = segment_bytes(KAFKA_4, 300) | {"retention.ms": 1000, "file.delete.delay.ms": 2000}

    def events(kind):
        rows = map(json.loads, output.read_text().split("\n")[:-1])
        return [row for row in rows if row["event"] == kind and row["topic"] == "watched"]

    def has_begun():
        client.produce("starter", numbered(1, size=150))
        return output.read_text()

    with (
        running_broker(
            KAFKA_4, tmp_path / "broker", {"log.retention.check.interval.ms": period_ms}
        ) as broker,
        JavaClient(broker) as client,
        watching(broker, output) as watch,
    ):
        log_dir = broker.log_dirs[0].resolve()
        client.create_topics(Topic("watched", config), Topic("starter", segment_bytes(KAFKA_4, 300)))
        wait_for(has_begun, "watch to report a roll")
        # Two segments fall due for each of three checks, well clear of it and of the one before.
        check_ms = wait_for(broker.log.checks, "a retention check")[-1][0]
        check_ms += ((now_ms() - check_ms) // period_ms + 2) * period_ms
        for number in range(6):
            due_ms = check_ms + number // 2 * period_ms - 3500
            client.produce("watched", numbered(1, due_ms - 1000, size=150))
        for removals in range(1, 7):
            wait_for(lambda least=removals: len(events("removed")) >= least, "a removal")
            wait_for(lambda: not held_under(watch.pid, log_dir), "watch to close its files", timeout=20)
        with (log_dir / "meta.properties").open():
            assert held_under(os.getpid(), log_dir)  # the probe works
        watch.send_signal(signal.SIGINT)
        errors = watch.communicate(timeout=60)[1]

    assert (watch.returncode, errors) == (0, "")
    for kind, logged in (("roll", "roll"), ("deleted", "deletion"), ("removed", "removal")):
        truth = broker.log.events(logged, directory="watched-0")
        assert sorted(row["base_offset"] for row in events(kind)) == sorted(event.offset for event in truth)
        assert len(truth) == 6
    assert {row["outcome"] for row in events("deleted") + events("removed")} == {"hit"}
    widths = [row["latest_at_ms"] - row["due_at_ms"] for row in events("deleted")]
    print(f"6 rolls, deletions and removals; the windows were {widths} ms wide")
    assert widths[0] in (2000, period_ms)  # the former where the files already date the checks
    assert max(widths[2:]) < period_ms / 2
    tally = json.loads(output.read_text().splitlines()[-1])
    assert tally == {"event": "tally", "hits": 6, "misses": 0, "unforeseen": 0}
