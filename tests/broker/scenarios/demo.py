"""fixtures/demo: the broker of a small web shop, six hours into a sale."""

import os
import random
import subprocess
import sys
from itertools import pairwise
from typing import NamedTuple

import confluent_kafka

from tests.broker.cluster import running_broker
from tests.broker.jars import KAFKA_4
from tests.broker.java_client import JavaClient
from tests.broker.messages import Topic
from tests.broker.waiting import now_ms

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
KIB, MIB = 1 << 10, 1 << 20
_STEP_MS = 5 * MINUTE
_SALE_MS = 6 * HOUR
_SPARE_MS = 15 * MINUTE  # from the start of the writes to the first expiry
_LOG_DIR = "/var/lib/kafka"


class Stream(NamedTuple):
    topic: Topic
    history_ms: int
    record_bytes: int
    kib_per_second: float
    kib_per_second_in_sale: float


def _topic(name, partitions, retention_ms, segment_ms):
    config = {"retention.ms": retention_ms, "segment.ms": segment_ms, "segment.bytes": 128 * MIB}
    return Topic(name, config, partitions)


STREAMS = (
    Stream(_topic("clickstream", 6, 7 * DAY, DAY), 3 * DAY, 32 * KIB, 6, 72),
    Stream(_topic("app-logs", 2, DAY, 3 * HOUR), DAY + 2 * HOUR, 16 * KIB, 5, 8),
    Stream(_topic("orders", 3, 3 * DAY, 6 * HOUR), 3 * DAY + 6 * HOUR - _SPARE_MS, 4 * KIB, 1, 3),
    Stream(_topic("payments", 3, 14 * DAY, DAY), 3 * DAY, 2 * KIB, 0.2, 0.6),
)


def record(home, folder):
    settings = {"log.retention.check.interval.ms": None}
    with running_broker(KAFKA_4, home, settings) as broker, JavaClient(broker) as client:
        client.create_topics(*(stream.topic for stream in STREAMS))
        written_ms = _write_history(broker)
        _commit(client, "analytics", "clickstream", 6, share=0.999)
        _commit(client, "billing", "orders", 3, share=1)
        _commit(client, "warehouse", "orders", 3, share=0.02)
        _date_closed_segments(broker, written_ms)
        broker.await_checkpoint("replication-offset-checkpoint")
        folder.mkdir(parents=True)
        with broker.frozen():
            _capture(broker, folder / "shop.capture")


def _write_history(broker):
    """Days of traffic at full speed, up to the present. Returns {(folder, offset): the record's time}."""
    config = {"bootstrap.servers": broker.address, "enable.metrics.push": False, "linger.ms": 1000}
    producer, chance, written_ms = confluent_kafka.Producer(config), random.Random(1), {}

    def note(error, sent):
        if error:
            raise confluent_kafka.KafkaException(error)
        written_ms[f"{sent.topic()}-{sent.partition()}", sent.offset()] = sent.timestamp()[1]

    began_ms = now_ms()
    from_ms = began_ms - max(stream.history_ms for stream in STREAMS)
    while from_ms < began_ms or from_ms < now_ms() - 5000:
        until_ms = min(from_ms + _STEP_MS, now_ms())
        for stream in (each for each in STREAMS if from_ms >= began_ms - each.history_ms):
            rate = stream.kib_per_second_in_sale if from_ms > began_ms - _SALE_MS else stream.kib_per_second
            count = round(rate * KIB * (until_ms - from_ms) / 1000 / stream.record_bytes)
            value = bytes(stream.record_bytes)
            for at_ms in sorted(chance.randrange(from_ms, until_ms) for _ in range(count)):
                partition = chance.randrange(stream.topic.partitions)
                producer.produce(stream.topic.name, value, None, partition, timestamp=at_ms, on_delivery=note)
        producer.flush()
        from_ms = until_ms
    return written_ms


def _commit(client, group, topic, partitions, share):
    for partition in range(partitions):
        client.commit(group, topic, int(client.offsets_of(topic, partition).end * share), partition)


def _date_closed_segments(broker, written_ms):
    """Give each the mtime that it would have if the traffic had taken days, since rates rest on mtimes."""
    for name in {name for name, _ in written_ms}:
        logs = sorted((broker.log_dirs[0] / name).glob("*.log"))
        for log, following in pairwise(logs):
            os.utime(log, ns=(written_ms[name, int(following.stem) - 1] * 10**6,) * 2)


def _capture(broker, output):
    """In a mount namespace of its own, where the files have the paths of a usual installation."""
    (log_dir,) = broker.log_dirs
    (broker.home / "shown.properties").write_text(
        broker.properties.read_text().replace(str(log_dir), _LOG_DIR)
    )
    script = f"""set -e
        mount -t tmpfs none /var/lib && mkdir {_LOG_DIR} && mount --bind "$1" {_LOG_DIR}
        cp "$2" /var/lib/server.properties
        "$3" -m logparse capture {_LOG_DIR} --broker-config /var/lib/server.properties --output "$4"
    """
    arguments = log_dir, broker.home / "shown.properties", sys.executable, output
    isolated = "unshare", "--map-root-user", "--mount"
    subprocess.run([*isolated, "sh", "-c", script, "sh", *arguments], check=True)
