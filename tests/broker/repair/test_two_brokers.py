"""Two replicas crash, and each is damaged in another place. Between them they have all 40 records."""

import json
import shutil
from types import SimpleNamespace

import pytest

from tests.broker.cluster import running_cluster
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic, numbered
from tests.broker.repair.injuries import stored_in
from tests.broker.repair.test_repair import bash
from tests.broker.server import StartFailed
from tests.broker.waiting import wait_for
from tests.support.cli import run
from tests.support.damage import overwrite

TOPIC = "orders"
MESSAGES = numbered(40)


def steps_by_broker(output, *paths):
    run("repair", *paths, "--topic", TOPIC, "--stopped", "--output", output)
    return {step["broker_id"]: step for step in json.loads((output / "manifest.json").read_text())["steps"]}


def records_on(broker):
    return [offset for batch in stored_in(broker.partition_dir(TOPIC)) for offset in batch.offsets]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    home, seen = tmp_path_factory.mktemp("pair"), SimpleNamespace()
    settings = {"broker.session.timeout.ms": 4000, "log.index.size.max.bytes": 4096}
    with running_cluster(KAFKA_4, [home / "one", home / "two"], settings) as (leader, follower):
        with JavaClient(leader, follower) as client:
            client.create_topics(Topic(TOPIC, {"min.insync.replicas": 2}, replicas=(1, 2)))
            for first in range(0, 40, 5):
                client.produce(TOPIC, MESSAGES[first : first + 5])
        for broker in (leader, follower):
            broker.await_checkpoint("replication-offset-checkpoint")
        for broker, number in (leader, 2), (follower, 5):
            broker.kill()
            batch = stored_in(broker.partition_dir(TOPIC))[number]
            overwrite(batch.log, batch.position + 70, b"damage")

        archive = shutil.make_archive(home / "leader", "tar", leader.home, "kafka-logs")
        seen.leader_elsewhere = steps_by_broker(home / "elsewhere", archive, *follower.log_dirs)
        seen.leader_unread = steps_by_broker(home / "unread", *follower.log_dirs)

        # The operator runs only the follower's command, and starts the leader.
        both = *leader.log_dirs, *follower.log_dirs
        assert (done := bash(steps_by_broker(home / "first", *both)[2]["command"])).returncode == 0, (
            done.stderr
        )
        with pytest.raises(StartFailed) as refusal:
            leader.start()
        seen.refusal, seen.after_refusal = leader.log.text() + str(refusal.value), records_on(leader)

        for step in steps_by_broker(home / "second", *both).values():
            assert (done := bash(step["command"])).returncode == 0, done.stderr
        for broker in (leader, follower):
            broker.launch()
        for broker in (leader, follower):
            broker.wait_until_ready()
        with JavaClient(leader, follower) as client:
            seen.written = client.produce(TOPIC, numbered(1, first=40))
            seen.served = [row["value"] for row in client.consume("reader", TOPIC, commit=False)]
        wait_for(lambda: all(40 in records_on(each) for each in (leader, follower)), "both to have the write")
        seen.stored = [records_on(broker) for broker in (leader, follower)]
    return seen


def test_a_follower_gets_no_command_while_its_leader_cannot_be_repaired(seen):
    assert [step["command"] for step in seen.leader_elsewhere.values()] == [None, None]
    assert "back to offset 10" in str(seen.leader_elsewhere[2]["advice"]["preconditions"])
    assert seen.leader_unread[2]["command"] is None


def test_a_damaged_leader_does_not_start_beside_a_repaired_follower(seen):
    assert "orders-0.awaits-repair" in seen.refusal
    assert seen.after_refusal == list(range(40))


def test_both_keep_every_record(seen):
    assert seen.served == [message.value for message in numbered(41)]
    assert (seen.written, seen.stored) == ([40], [list(range(41))] * 2)
