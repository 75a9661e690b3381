"""`top` on a real cluster names the producer that floods it, with the figures of what was sent."""

import json
import random

import confluent_kafka
import pytest

from tests.broker.cluster import running_cluster
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Message, Topic, numbered
from tests.broker.waiting import wait_for
from tests.support.cli import ask, run

TRACE = ("traceparent", b"0" * 55)


@pytest.fixture(scope="module")
def brokers(tmp_path_factory):
    home = tmp_path_factory.mktemp("top")
    with running_cluster(KAFKA_4, [home / f"broker-{n}" for n in (1, 2, 3)]) as brokers:
        yield brokers


def send(broker, topic, messages, settings):
    """Returns the id that the producer says it has."""
    ids, errors = [], []
    own = {
        "bootstrap.servers": broker.address,
        "enable.metrics.push": False,
        "enable.idempotence": True,
        "statistics.interval.ms": 100,
        "stats_cb": lambda text: ids.append(json.loads(text)["eos"]["producer_id"]),
    }
    producer = confluent_kafka.Producer(own | settings)
    producer.list_topics(topic, timeout=60)
    for key, value, headers in messages:
        producer.produce(
            topic, value, key, headers=headers, on_delivery=lambda error, _: errors.append(error)
        )
    assert not producer.flush(120)
    assert not any(errors)
    wait_for(lambda: producer.poll(0.1) >= 0 and ids and ids[-1] >= 0, "the producer's statistics")
    return ids[-1]


def test_the_figures_are_those_of_what_was_sent(brokers):
    chance = random.Random(1)
    pages = (
        json.dumps([{"item": chance.randrange(10**6), "page": "/cart"} for _ in range(360)])
        for _ in range(400)
    )
    flood = [(b"tenant-42", page.encode(), [TRACE]) for page in pages]
    usual = [(b"user-%d" % n, b'{"page":"/home"}', []) for n in range(3000)]
    paths = [path for broker in brokers for path in broker.log_dirs]

    def topics(*options):
        return {row["topic"]: row for row in ask("top", *paths, *options)["topics"]}

    with JavaClient(*brokers) as client:
        everywhere = {"replicas": (1, 2, 3)}
        client.create_topics(
            *(Topic(name, partitions=3, **everywhere) for name in ("clicks", "tuned", "pay"))
        )
        calm = send(brokers[0], "clicks", usual, {"compression.type": "lz4"})
        culprit = send(brokers[0], "clicks", flood, {"batch.num.messages": 1})
        advised = {"compression.type": "zstd", "linger.ms": 100, "batch.size": 131072}
        send(brokers[0], "tuned", usual + flood, advised)
        transaction = client.begin("checkout-1")
        transaction.produce("pay", [*numbered(5), Message(b"gone", None)])
        transaction.commit()
        client.await_markers("pay")
        for offset in range(20):
            client.commit("chatty", "clicks", offset)
        client.commit("calm", "clicks", 1)

    found = topics("--deep")
    clicks, sent = found["clicks"], usual + flood
    assert next(iter(found)) == "clicks"
    assert clicks["records"] == len(sent)
    assert clicks["key_bytes"] == sum(len(key) for key, _, _ in sent)
    assert clicks["value_bytes"] == sum(len(value) for _, value, _ in sent)
    assert clicks["headers"] == [{"key": "traceparent", "bytes": 66 * len(flood)}]
    logs = (log for n in range(3) for log in brokers[0].partition_dir("clicks", n).glob("*.log"))
    assert clicks["size_bytes"] == sum(log.stat().st_size for log in logs) == sum(clicks["codecs"].values())
    assert [producer["producer_id"] for producer in clicks["producers"]] == [culprit, calm]
    assert (clicks["keys"][0]["key"], clicks["keys"][0]["records"]) == ("tenant-42", len(flood))
    assert clicks["zstd_bytes"] == pytest.approx(found["tuned"]["size_bytes"], rel=0.25)
    assert (found["pay"]["records"], found["pay"]["markers"]) == (6, 1)
    assert found["pay"]["producers"][0]["transactional_id"] == "checkout-1"
    groups = [(group["group"], group["records"]) for group in found["__consumer_offsets"]["groups"]]
    assert [name for name, _ in groups] == ["chatty", "calm"]
    assert groups[0][1] - groups[1][1] == 19

    sampled = topics("--sample", "2MiB")["clicks"]
    assert sampled["is_sampled"]
    error = sampled["producers"][0]["size_bytes"] - clicks["producers"][0]["size_bytes"]
    assert abs(error) < 0.03 * clicks["size_bytes"]

    screen = " ".join(run("top", *paths).stdout.split())
    assert screen.startswith("clicks holds")
    assert f"Producer {culprit} wrote 99%" in screen
    assert 'Key "tenant-42"' in screen
