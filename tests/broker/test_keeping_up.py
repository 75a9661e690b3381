"""A real consumer keeps up while it is a member and close behind, and is at risk once it has left."""

import confluent_kafka
import pytest

from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_4
from tests.broker.log_shapes import four_segments
from tests.broker.messages import Topic, numbered
from tests.broker.waiting import now_ms, wait_for
from tests.support.logdir import HOUR
from tests.support.product import ask_about


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with running_broker(KAFKA_4, tmp_path_factory.mktemp("keeping-up")) as broker:
        yield broker


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_only_a_member_that_is_close_behind_keeps_up(broker, client, protocol):
    fresh, stale = f"fresh-{protocol}", f"stale-{protocol}"
    for topic, age_ms in ((fresh, 0), (stale, HOUR)):
        four_segments(client, KAFKA_4, topic, timestamp=now_ms() - age_ms)
    client.alter_topics({topic: {"retention.ms": 6 * HOUR} for topic in (fresh, stale)})
    broker.await_checkpoint("replication-offset-checkpoint")

    def positions():
        rows = ask_about(broker, "groups", "--group", protocol)["positions"]
        return {row["topic"]: (row["status"], row["members"], row["keeping_up"]) for row in rows}

    consumer = confluent_kafka.Consumer(
        {
            "bootstrap.servers": broker.address,
            "enable.metrics.push": False,
            "group.id": protocol,
            "group.protocol": protocol,
            "enable.auto.commit": False,
        }
    )
    try:
        consumer.subscribe([fresh, stale])
        wait_for(lambda: consumer.poll(0.1) is None and len(consumer.assignment()) == 2, "the assignment")
        commits = [confluent_kafka.TopicPartition(topic, 0, 8) for topic in (fresh, stale)]
        consumer.commit(offsets=commits, asynchronous=False)
        assert positions() == {fresh: ("at-risk", 1, True), stale: ("at-risk", 1, False)}
    finally:
        consumer.close()
    wait_for(lambda: positions()[fresh][1] == 0, "the member to leave")
    assert positions() == {fresh: ("at-risk", 0, False), stale: ("at-risk", 0, False)}


def test_a_consumer_that_assigns_its_own_partitions_keeps_up(broker, client):
    client.create_topics(Topic("assigned"))
    client.produce("assigned", numbered(10, now_ms()))
    broker.await_checkpoint("replication-offset-checkpoint")
    settings = {"bootstrap.servers": broker.address, "enable.metrics.push": False, "group.id": "job"}
    consumer = confluent_kafka.Consumer(settings | {"enable.auto.commit": False})
    try:
        position = confluent_kafka.TopicPartition("assigned", 0, 8)
        consumer.assign([position])
        consumer.commit(offsets=[position], asynchronous=False)
        (row,) = ask_about(broker, "groups", "--group", "job")["positions"]
    finally:
        consumer.close()
    assert (row["status"], row["members"], row["keeping_up"]) == ("at-risk", 0, True)
