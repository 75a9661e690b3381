"""What a broker does with a repaired log once it runs: remote reads, retention, and producers that go on."""

import json
import os
import shutil
from contextlib import closing
from types import SimpleNamespace

import confluent_kafka
import pytest

from tests.broker.checkpoints import base_offsets
from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient, Transaction
from tests.broker.messages import Topic, numbered, segment_bytes
from tests.broker.repair.injuries import stored_in
from tests.broker.repair.test_repair import bash
from tests.broker.tiering import tiering_settings
from tests.broker.waiting import now_ms, wait_for
from tests.support.cli import run
from tests.support.damage import overwrite
from tests.support.encoder import NO_TIMESTAMP, batch, encode_log
from tests.support.logdir import DAY, HOUR

LOST = {
    "tiered": 21,
    "tiered.marker": 20,
    "open": 3,
    "backfill": 3,
    "backfill.closed": 10,
    "untimed": 3,
    "idempotent": 3,
    "half.indexed": 20,
}
"""By topic, the first offset of the batch that is destroyed."""


def fill(broker, client):
    """Returns a transaction that is still open."""
    now = now_ms()
    tiered = segment_bytes(KAFKA_4, 2600) | {"remote.storage.enable": "true", "local.retention.ms": HOUR}
    client.create_topics(
        Topic("tiered", tiered),
        Topic("tiered.marker", tiered),
        Topic("backfill", {"retention.ms": -1, "segment.ms": 99 * DAY}),
        Topic("backfill.closed", {"retention.ms": -1, "segment.ms": 99 * DAY} | segment_bytes(KAFKA_4, 5000)),
        *map(Topic, ("open", "idempotent", "untimed", "refunds")),
    )
    for topic in ("half.indexed", "reindexed"):
        client.create_topics(Topic(topic, segment_bytes(KAFKA_4, 2600)))
        for _ in range(3):
            client.produce(topic, numbered(10, size=200))
    aborted = client.begin("aborted")
    for topic in ("tiered", "tiered.marker"):
        aborted.produce(topic, numbered(10, now - DAY, size=200))
        client.produce(topic, numbered(10, now, size=200))
    aborted.abort()
    for topic in ("tiered", "tiered.marker"):
        client.await_markers(topic)
    for end in (Transaction.commit, Transaction.abort):
        (refund := client.begin("refunds")).produce("refunds", numbered(3))
        end(refund)
        client.await_markers("refunds")
    still_open = client.begin("open")
    still_open.produce("open", numbered(3))
    for topic in ("tiered", "open", "idempotent") * 2:
        client.produce(topic, numbered(1 if topic == "tiered" else 3))
    for timestamp in (now - 8 * DAY, now - HOUR, now - 8 * DAY):
        client.produce("backfill", numbered(3, timestamp))
    for timestamp in (now - 8 * DAY, now - HOUR, now - 8 * DAY, now - 8 * DAY, now):
        client.produce("backfill.closed", numbered(10, timestamp, size=200))
    client.alter_topics({topic: {"retention.ms": 7 * DAY} for topic in ("backfill", "backfill.closed")})
    for topic in ("tiered", "tiered.marker"):
        wait_for(lambda t=topic: base_offsets(broker.partition_dir(t)) == [10], "a segment to be remote")
    assert base_offsets(broker.partition_dir("backfill.closed")) == [0, 20, 40]
    return still_open


def write_without_timestamps(folder):
    """No client of today sends such records. Retention goes by the time of their file."""
    log = folder / f"{0:020}.log"
    log.write_bytes(encode_log(batch(3, timestamp=NO_TIMESTAMP, offset=at) for at in (0, 3, 6)))
    return log


def destroy(folder, offset):
    [lost] = (each for each in stored_in(folder) if offset in each.offsets)
    overwrite(lost.log, lost.position, b"\xa5" * len(lost.data))


def repair(broker, output, topics, *options):
    run("repair", *broker.log_dirs, *(f"--topic={topic}" for topic in topics), *options, "--output", output)
    return json.loads((output / "manifest.json").read_text())["steps"]


def first_offset_since(broker, topic, timestamp_ms):
    settings = {"bootstrap.servers": broker.address, "group.id": "seeker", "enable.metrics.push": False}
    with closing(confluent_kafka.Consumer(settings)) as consumer:
        [found] = consumer.offsets_for_times([confluent_kafka.TopicPartition(topic, 0, timestamp_ms)], 60)
    return found.offset


def interrupt_a_start(folder):
    """Leaves what a broker does that is killed while it rebuilds the indexes of the first segment."""
    (folder.parent / ".kafka_cleanshutdown").unlink(missing_ok=True)
    (folder / f"{0:020}.index").write_bytes(bytes(10485760))
    (folder / f"{0:020}.timeindex").write_bytes(bytes(10485756))


def remove_a_bad_index_as_verify_says(folder):
    (folder / f"{0:020}.timeindex").write_bytes(b"not an index!")
    findings = json.loads(run("verify", folder.parent, "--topic", "reindexed", "--json").stdout)["findings"]
    [command] = {finding["remedy"]["command"] for finding in findings if finding.get("remedy")}
    assert bash(command).returncode == 0


@pytest.fixture(scope="module")
def after(tmp_path_factory):
    settings = tiering_settings(KAFKA_4, tmp_path_factory.mktemp("remote"))
    home = tmp_path_factory.mktemp("afterwards")
    with running_broker(KAFKA_4, home, settings, ("one", "two")) as broker, JavaClient(broker) as client:
        still_open = fill(broker, client)
        broker.stop()
        remove_a_bad_index_as_verify_says(broker.partition_dir("reindexed"))
        untimed = write_without_timestamps(broker.partition_dir("untimed"))
        for topic, offset in (LOST | {"refunds": 3}).items():
            destroy(broker.partition_dir(topic), offset)
        os.utime(untimed, (written_at := (now_ms() - 6 * DAY) // 1000,) * 2)
        [undecided] = repair(broker, home / "undecided", ["refunds"])
        steps = repair(broker, home / "repaired", LOST)
        steps += repair(broker, home / "decided", ["refunds"], "--lost-markers", "refunds-0:0=commit")
        for step in steps:  # the first try meets a full disk
            assert bash(f"cp() {{ false; }}; {step['command']}").returncode == 1
            shutil.rmtree(broker.partition_dir(step["topic"]).parent / "unfinished-repair")
            assert bash(step["command"]).returncode == 0
        interrupt_a_start(broker.partition_dir("half.indexed"))
        interrupt_a_start(broker.partition_dir("reindexed"))
        broker.start()
        client.reconnect()
        still_open.commit()
        client.await_markers("open")
        client.produce("idempotent", numbered(2))
        broker.await_whole_check()

        def served(topic):
            rows = client.consume(topic, topic, commit=False, config={"isolation.level": "read_committed"})
            return [row["offset"] for row in rows]

        return SimpleNamespace(
            served={topic: served(topic) for topic in (*LOST, "reindexed", "refunds")},
            losses=" ".join(step["advice"]["loss"]["summary"] for step in steps),
            undecided=undecided,
            untimed_change=untimed.stat().st_mtime - written_at,
            sought=first_offset_since(broker, "backfill.closed", now_ms() - DAY),
        )


def test_a_transaction_that_began_in_remote_storage_stays_aborted(after):
    assert after.served["tiered"] == [*range(10, 20), 22]
    assert after.served["tiered.marker"] == list(range(10, 20))


def test_a_committed_transaction_does_not_share_the_abort_of_the_next(after):
    assert after.undecided["command"] is None
    assert after.served["refunds"] == [0, 1, 2]


def test_a_start_that_was_interrupted_costs_no_segment(after):
    assert after.served["half.indexed"] == list(range(20))
    assert after.served["reindexed"] == list(range(30))


def test_an_open_transaction_can_still_commit(after):
    assert after.served["open"] == [0, 1, 2, 6, 7, 8]


def test_retention_spares_a_segment_that_lost_its_newest_batch(after):
    assert after.served["backfill"] == [0, 1, 2, 6, 7, 8]
    assert after.served["backfill.closed"] == [*range(10), *range(20, 50)]
    assert "retention" not in after.losses


def test_a_search_by_time_gets_past_the_lost_batch(after):
    assert after.sought == 40


def test_a_segment_without_timestamps_keeps_the_time_of_its_file(after):
    assert (after.served["untimed"], after.untimed_change) == ([0, 1, 2, 6, 7, 8], 0)


def test_an_idempotent_producer_goes_on_after_its_last_batch_was_lost(after):
    assert after.served["idempotent"] == [0, 1, 2, 6, 7]
