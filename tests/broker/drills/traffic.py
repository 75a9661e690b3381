"""The clients of a drill, and the ledger of every record that a broker has acknowledged."""

import itertools
import re
import time
from collections import defaultdict
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition

from tests.broker import jars
from tests.broker.drills.reading import not_received, not_received_from_injured
from tests.broker.messages import Topic, numbered, segment_bytes
from tests.broker.server import Server
from tests.broker.waiting import wait_for
from tests.support.generated_cluster import PLAIN
from tests.support.statements import PREFIX

KEPT = PREFIX
"""Begins the name of each topic whose records must all stay."""
GROUP = "auditor"
ORDERS, PAYMENTS, MOVING = "topic-orders", "topic-payments", "topic-moving"
RATES = {ORDERS: 300, MOVING: 200, "clicks": 100, "sessions": 400, "windows": 400, "profiles": 400}
"""The bytes that each tick of the steady producer writes."""


def lasting_topics(version):
    small = segment_bytes(version, 20_000)
    brief = small | {"file.delete.delay.ms": 2000}
    return [
        Topic(ORDERS, small | {"min.insync.replicas": 2}, replicas=(2, 3, 1)),
        Topic(PAYMENTS, small, replicas=(3, 1, 2)),
        Topic(MOVING, small, replicas=(1, 2)),
        Topic("clicks", partitions=2, replicas=(1, 3, 2)),
        Topic("sessions", brief | {"retention.ms": 30_000}, replicas=(3, 2)),
        Topic(
            "windows", brief | {"cleanup.policy": "compact,delete", "retention.ms": 600_000}, replicas=(1, 3)
        ),
        Topic("profiles", brief | {"cleanup.policy": "compact"}, replicas=(2, 1, 3)),
    ]


class Traffic:
    def __init__(self, stage):
        self._stage, self._serial = stage, itertools.count()
        self._config = {
            "bootstrap.servers": ",".join(broker.address for broker in stage.brokers.values()),
            "enable.metrics.push": False,
            "log_level": 0,
            "reconnect.backoff.max.ms": 1000,
            "topic.metadata.refresh.interval.ms": 5000,
        }
        self._producer = Producer(self._config | {"enable.idempotence": True, "message.timeout.ms": 0})
        own = {"group.id": GROUP, "auto.commit.interval.ms": 1000, "auto.offset.reset": "earliest"}
        self._auditor = Consumer(self._config | own)
        self._auditor.assign(
            [TopicPartition(topic, 0, OFFSET_BEGINNING) for topic in (ORDERS, PAYMENTS, MOVING)]
        )
        self._ledger, self.has_ended = [], False

    def produce(self, topic, messages):
        """For `steady_producer`. It never waits, and lets the consumer that assigns its partitions read."""
        for message in () if self.has_ended else messages:
            value = self._unique(message.value)
            self._producer.produce(topic, value, b"%d" % (len(self._ledger) % 7), on_delivery=self._note)
        self._producer.poll(0)
        self._auditor.consume(100, 0)

    def write(self, writer, topic, batches):
        """Through the Java client or one of its transactions, in batches of three records."""
        for _ in range(batches):
            messages = numbered(3, first=3 * next(self._serial), size=480)
            offsets = writer(topic, messages)
            self._ledger += [(topic, 0, at, each.value) for at, each in zip(offsets, messages, strict=True)]

    def forget(self, topic):
        for index, (name, *_) in enumerate(self._ledger):
            if name == topic:
                self._ledger[index] = ("", 0, 0, b"")

    def refusals(self, states):
        """The topics of KEPT in which some partition takes no write."""
        keys = {key for key in states if key[0].startswith(KEPT)}
        waiting = {key for key in keys if states[key].leader in self._stage.up}
        refused = keys - waiting

        def answered(error, message):
            self._note(error, message)
            key = message.topic(), message.partition()
            if error and error.code() == KafkaError.NOT_ENOUGH_REPLICAS:
                refused.add(key)
            if not error or key in refused:
                waiting.discard(key)

        for _ in range(8):
            producer = Producer(self._config | {"acks": "all", "retries": 0, "message.timeout.ms": 20_000})
            for topic, partition in sorted(waiting):
                producer.produce(topic, self._unique(b""), b"probe", partition, answered)
            producer.flush()
            if not waiting:
                break
            time.sleep(1)
        return {topic for topic, _ in refused | waiting}

    def losses(self, injured=()):
        """{topic: the acknowledged offsets that no consumer gets}. In `injured` topics one may get stuck."""
        owed = defaultdict(set)
        for topic, partition, offset, value in list(self._ledger):
            if topic.startswith(KEPT):
                owed[topic, partition].add((offset, value))
        states = self._stage.states()
        served = {key: records for key, records in owed.items() if key in states and states[key].leader}
        owed |= not_received(self._config, {key: served[key] for key in served if key[0] not in injured})
        hurt = {key: served[key] for key in served if key[0] in injured}
        owed |= not_received_from_injured(self._config, hurt)
        return {topic: {offset for offset, _ in missed} for (topic, _), missed in owed.items() if missed}

    def await_commits(self):
        partitions = [TopicPartition(topic, 0) for topic in (ORDERS, PAYMENTS, MOVING)]
        wait_for(lambda: all(p.offset >= 0 for p in self._auditor.committed(partitions, 120)), "commits")

    def close(self):
        self._producer.purge()
        self._auditor.close()

    def _unique(self, value):
        return b"%s %d %s" % (PLAIN.encode(), next(self._serial), value)

    def _note(self, error, message):
        if not error and message.offset() is not None and message.offset() >= 0:
            self._ledger.append((message.topic(), message.partition(), message.offset(), message.value()))


class ClickCounter(Server):
    """A Kafka Streams application, which purges its repartition topic every few seconds."""

    NAME = "click-counter"
    REPARTITION = f"{NAME}-counts-repartition"
    main_class = "ClickCounter"
    ready = re.compile("State transition from REBALANCING to RUNNING")
    heap = "128m"

    def __init__(self, stage):
        home = stage.home / self.NAME
        settings = {
            "application.id": self.NAME,
            "bootstrap.servers": ",".join(broker.address for broker in stage.brokers.values()),
            "state.dir": home / "state",
            "processing.guarantee": "exactly_once_v2",
            "producer.transaction.timeout.ms": 60_000,
            "replication.factor": 3,
            "commit.interval.ms": 1000,
            "poll.ms": 500,
            "repartition.purge.interval.ms": 3000,
            "enable.metrics.push": "false",
        }
        super().__init__(jars.KAFKA_4, home, settings)

    def class_path(self):
        source = Path(__file__).with_name("ClickCounter.java")
        return jars.compile_java(self.version, source, against=jars.streams_classpath)
