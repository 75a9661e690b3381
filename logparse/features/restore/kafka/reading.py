"""Reads the target topic back."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from operator import itemgetter

from logparse.features.restore.columns import Columns
from logparse.features.restore.kafka.claim import Claim
from logparse.features.restore.kafka.client import (
    PATIENCE_SECONDS,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)
from logparse.features.restore.kafka.cluster import RunningCluster
from logparse.features.restore.target import notes_group

_PROBE_SECONDS = 3


class Reader:
    def __init__(self, cluster: RunningCluster, claim: Claim) -> None:
        self._cluster, self._claim = cluster, claim
        own = {
            "group.id": notes_group(cluster.topic),  # it neither joins nor commits
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "error",
            "isolation.level": "read_uncommitted",
            "fetch.wait.max.ms": 20,
            "fetch.queue.backoff.ms": 2,
            "queued.max.messages.kbytes": 16 << 10,
            "queued.min.messages": 30_000,
        }
        self._consumer = Consumer(cluster.connection.config(own))

    def seek(self, offsets: Mapping[int, int]) -> None:
        self._consumer.assign([TopicPartition(self._cluster.topic, *place) for place in offsets.items()])

    def take(self, count: int) -> tuple[Columns, int]:
        """The next records, and the offset of the last."""
        records: list[Message] = []
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len(records) < count:
            self._claim.renew()
            if more := self._consumer.consume(min(count - len(records), 1_000_000), 0.5):
                records += more
            elif time.monotonic() > deadline:
                raise self._cluster.connection.gave_up(f"read {self._cluster.topic} back")
        if error := next(filter(None, map(Message.error, records)), None):
            raise KafkaException(error)
        columns = Columns(
            list(map(Message.key, records)),
            list(map(Message.value, records)),
            list(map(itemgetter(1), map(Message.timestamp, records))),
            list(map(Message.headers, records)),  # type: ignore[arg-type]
        )
        return columns, records[-1].offset() or 0

    def ends_at(self, offsets: Mapping[int, int]) -> bool:
        """Whether no leader has a record that waits for its followers, above these high watermarks.

        No request tells a client the log end. But a fetch is out of range only if it lies beyond that end.
        """
        self.seek({number: offset + 1 for number, offset in offsets.items()})
        open_ended, deadline = set(offsets), time.monotonic() + _PROBE_SECONDS
        while open_ended and time.monotonic() < deadline:
            self._claim.renew()
            event = self._consumer.poll(0.1)
            if (
                event is not None
                and (error := event.error())
                and error.code() == KafkaError._AUTO_OFFSET_RESET
            ):
                open_ended -= {event.partition()}
        self._consumer.unassign()
        return not open_ended

    def close(self) -> None:
        self._consumer.close()


@contextmanager
def reading(cluster: RunningCluster, claim: Claim) -> Iterator[Reader]:
    with cluster.connection.trying(f"read {cluster.topic} back"):
        reader = Reader(cluster, claim)
        try:
            yield reader
        finally:
            reader.close()
