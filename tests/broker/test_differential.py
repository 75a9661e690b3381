"""Predict from a running broker's directory of random partitions, then watch what the broker does.

SEGMENTS_SEED=N tries other partitions.
"""

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_2, KAFKA_3, KAFKA_4, KAFKA_4_3
from tests.broker.java_client import JavaClient
from tests.broker.random_load import STATIC_LAYER, RandomLoad
from tests.broker.random_plan import Planner
from tests.broker.rdkafka_client import RdkafkaClient
from tests.broker.recorder import Recorder
from tests.broker.tool_output import save_topic_config
from tests.support import comparison
from tests.support.product import ask_about, ask_about_recording

SEED = int(os.environ.get("SEGMENTS_SEED", "1"))
CHECK_MS = 8000
OBSERVE_SECONDS = 24


def settings_for(version):
    settings = STATIC_LAYER | {"log.retention.check.interval.ms": CHECK_MS, "log.cleaner.backoff.ms": 5000}
    if version == KAFKA_2:
        return settings | {"zookeeper.session.timeout.ms": 60_000}
    return settings | {
        "broker.session.timeout.ms": 120_000,  # it is frozen while the product reads
        "log.flush.start.offset.checkpoint.interval.ms": 3_600_000,  # stale, as it mostly is in production
    }


def expiries_for(version):
    """In 2.8 time goes first, so the reason for what expires before the next check depends on its phase."""
    return (CHECK_MS + 3000 if version == KAFKA_2 else 2000), 3 * CHECK_MS


def play(version, plans, home, folder):
    """The truth, and the product's answers at the snapshot's instant."""
    with (
        running_broker(version, home, settings_for(version), log_dirs=("disk-1", "disk-2")) as broker,
        JavaClient(broker) as client,
        RdkafkaClient(broker) as rdkafka,
    ):
        load = RandomLoad(broker, client, rdkafka, plans)
        recorder = Recorder(broker, client, folder)
        recorder.scenarios = {plan.name: str(plan) for plan in plans}
        load.write()
        broker.await_check()
        load.switch_retention_on()
        if broker.uses_zookeeper:  # --topic-config takes the tool longer to print than a check period allows
            recorder.snapshot()
            save_topic_config(broker, folder)
            truth = recorder.observe(OBSERVE_SECONDS)
            return truth, [ask_about_recording(folder, command) for command in ("ls", "predict")]
        answers = recorder.snapshot(
            lambda at_ms: [ask_about(broker, command, "--now", at_ms) for command in ("ls", "predict")]
        )
        return recorder.observe(OBSERVE_SECONDS), answers


@pytest.mark.parametrize(
    ("version", "topics"), [(KAFKA_4, 112), (KAFKA_4_3, 48), (KAFKA_3, 48), (KAFKA_2, 48)]
)
def test_the_broker_deletes_what_was_predicted(version, topics):
    plans = Planner(SEED, version, expiries_for(version)).topics(topics)
    kept = Path(tempfile.mkdtemp(prefix=f"differential-{version}-seed-{SEED}-"))
    print(f"seed {SEED}; on a failure the broker's files and the recording stay in {kept}")

    truth, (listing, prediction) = play(version, plans, kept / "broker", kept / "recording")

    compared = [row for row in comparison.predictable(truth) if not row["topic"].startswith("__")]
    reasons = Counter(
        deletion["reason"] for row in compared for deletion in comparison.retention_deletions(row)
    )
    print(f"Kafka {version}: {len(compared)} partitions, {reasons.total()} deletions: {dict(reasons)}")
    mismatches = comparison.listing_mismatches(truth, listing) + comparison.schedule_mismatches(
        truth, prediction
    )
    assert not mismatches, "\n".join([f"seed {SEED}, files in {kept}", *mismatches])
    assert len(compared) == 2 * topics
    assert set(reasons) == {"retention.ms", "retention.bytes", "log-start-offset"}
    assert {row["log_dir"] for row in compared} == {"disk-1", "disk-2"}
    shutil.rmtree(kept)
