"""The remedies of `plan` that change a topic's settings, each run once too often."""

import os
from contextlib import ExitStack

import pytest

from tests.broker import tools
from tests.broker.cluster import running_broker, running_cluster
from tests.broker.jars import KAFKA_2, KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Message, Topic, numbered
from tests.broker.shell import Shell
from tests.broker.waiting import now_ms, wait_for
from tests.support.logdir import DAY, HOUR
from tests.support.product import ask_about, segments


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Broker 2 keeps records for an hour, and no file in its log dir shows that."""
    home, short = tmp_path_factory.mktemp("remedies"), {2: {"log.retention.hours": 1}}
    with ExitStack() as stack:
        brokers = stack.enter_context(running_cluster(KAFKA_4, [home / "1", home / "2"], node_settings=short))
        yield *brokers, stack.enter_context(JavaClient(*brokers)), Shell(brokers[0])


def test_a_move_after_pinning_keeps_the_records(pair):
    first, second, client, shell = pair
    client.create_topics(Topic("invoices"), Topic("pings", replicas=(2,)))
    client.produce("invoices", numbered(20, timestamp=now_ms() - 3 * DAY, size=4000))
    client.produce("pings", numbered(20, size=4000))

    def offered(broker, topic):
        question = "--free", "1GiB", "--disk-size", "1GiB", "--broker", broker.node_id, "--topic", topic
        (offer,) = segments("plan", *first.log_dirs, *second.log_dirs, *question)["offers"]
        return offer["command"]

    assert "gives topics retention.ms=3600000" in shell.refusal(offered(second, "pings"))
    command = offered(first, "invoices")
    shell.run(command)
    wait_for(lambda: not (first.log_dirs[0] / "invoices-0").exists(), "the move to end")
    second.await_whole_check()
    assert client.offsets_of("invoices")[:2] == (0, 20)
    shell.refusal(command)


def test_a_compacted_active_segment_is_rolled_and_cleaned(pair):
    first, _, client, shell = pair
    client.create_topics(Topic("state", {"cleanup.policy": "compact"}))
    client.produce("state", [Message(b"key", bytes(4000), now_ms() - 2 * HOUR)] * 50)
    (offer,) = ask_about(first, "plan", "--free", "100KiB", "--topic", "state")["offers"]
    shell.run(offer["command"])
    shell.refusal(offer["command"])
    client.produce("state", numbered(1))

    def closed_bytes():
        (partition,) = ask_about(first, "ls", "--topic", "state")["partitions"]
        return sum(segment["size_bytes"] for segment in partition["segments"] if segment["state"] == "closed")

    wait_for(lambda: 4000 < closed_bytes() < 5000, "the cleaner to leave one value")
    shell.run(offer["advice"]["afterwards"])
    shell.refusal(offer["advice"]["afterwards"])


def test_dense_indexes_shrink_at_a_restart(pair):
    _, second, client, shell = pair
    client.create_topics(Topic("dense", replicas=(2,)))
    client.produce("dense", numbered(20))
    indexes = list(second.partition_dir("dense").glob("*index"))
    for index in indexes:
        with index.open("r+b") as file:
            os.posix_fallocate(file.fileno(), 0, index.stat().st_size)
    before = sum(index.stat().st_size for index in indexes)
    (step,) = ask_about(second, "plan", "--free", "10MiB", "--topic", "dense")["steps"]
    shell.run(step["command"])
    shell.refusal(step["command"])
    second.restart()
    freed = before - sum(index.stat().st_size for index in indexes)
    assert freed == pytest.approx(step["allocated_bytes"], abs=16_384)


def test_an_active_segment_goes_under_zookeeper(tmp_path):
    with running_broker(KAFKA_2, tmp_path) as broker, JavaClient(broker) as client:
        client.create_topics(Topic("clicks", {"retention.ms": 5 * DAY}))
        client.produce("clicks", numbered(20, timestamp=now_ms() - 3 * DAY, size=4000))
        broker.await_checkpoint("replication-offset-checkpoint")
        (described := tmp_path / "topics.txt").write_text(tools.ask(broker, "kafka-topics", "--describe"))
        plan = ask_about(broker, "plan", "--free", "64KiB", "--topic-config", described)
        shell, (step,) = Shell(broker), plan["steps"]
        shell.run(step["command"])
        wait_for(lambda: client.offsets_of("clicks").start == 20, "retention to take the segment")
        shell.run(step["advice"]["afterwards"])
        assert f"retention.ms={5 * DAY}" in tools.ask(broker, "kafka-topics", "--describe")
        tools.ask(broker, "kafka-topics", "--alter", "--topic", "clicks", "--partitions", "2")
        assert "has 2 partitions" in shell.refusal(step["command"])
